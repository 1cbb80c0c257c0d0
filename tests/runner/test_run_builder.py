from workbench.model.project import Project
from workbench.model.run import Run
from workbench.protocol.messages import Logged
from workbench.runner import run_builder


def test_a_log_past_its_limit_keeps_its_start_and_the_last_words(monkeypatch):
    monkeypatch.setattr(run_builder, "MAX_LOG_CHARACTERS", 10)
    builder = run_builder.RunBuilder(Run(Project()), {})
    for text in ("first", "far too much", "more", "last"):
        builder.apply(Logged(text))
    assert [remark.text for remark in builder.run.log] == [
        "first",
        "[earlier output left out]\nlast",
    ]
