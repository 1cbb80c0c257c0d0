import pytest

from tests import models
from workbench.gui.widgets.code import CodeView
from workbench.model.project import Project
from workbench.storage import run_file


@pytest.fixture
def build(workspace, settle, window):
    def press():
        workspace.actions["run.build"].trigger()
        settle()
        return window.panel("Code")

    return press


def test_builds_without_running_the_pipeline_again(panel, run_text, build, workspace, settle):
    first = run_text("LegalizeOps")
    assert "Press Build" in panel("Code").body.hint.text()
    code = build()
    run = workspace.selection.run
    assert [(s.label, s.reused) for s in run.spans if not s.depth] == [
        ("LegalizeOps", True),
        ("Build", False),
    ]
    lanes = panel("Timeline").view.spans.lanes
    assert "tirx.MakePackedAPI" in [run.spans[index].name for index in lanes.rows[2].indexes]
    assert panel("Sequential").model.root.children[-1].label == "Build"
    assert workspace.project == first.project
    assert not workspace.actions["runs.restore"].isEnabled()

    workspace.selection.set_function("matmul")
    assert code.view.textCursor().block().text().startswith("define")
    code.forms.textActivated.emit("Assembly")
    assert code.view.textCursor().block().text() == "matmul_compute_:"

    workspace.selection.set_function("main")
    code.forms.textActivated.emit("VM bytecode")
    assert code.view.textCursor().block().text() == "@main:"
    assert "call  matmul" in code.view.text
    assert "generate code" in [run.spans[index].name for index in lanes.rows[1].indexes]

    workspace.document.edit_context("Set target", target="cuda")
    assert "settings have changed" in code.note.text()
    code.forms.textActivated.emit("CUDA")
    assert "__global__" in build().view.text
    assert not code.note.isVisible()


def test_saves_the_code(run_text, build, tmp_path, monkeypatch):
    run_text("LegalizeOps")
    monkeypatch.setattr(
        "workbench.gui.dialogs.files.ask_to_save", lambda *asked: tmp_path / f"out{asked[-1]}"
    )
    code = build()
    code.save.click()
    assert (tmp_path / "out.ll").read_text() == code.view.text != ""


def test_explains_a_failure_of_the_build_or_of_the_pipeline(run_text, build):
    run_text("Normalize", models.MLP.replace("R.add(a, b)", "R.ewise_fma(a, b, b)"))
    code = build()
    assert "in VMCodeGen. The build added that pass" in code.note.text()
    assert "ewise_fma" in code.view.text
    run_text("CombineParallelMatmul", models.RAISES[0])
    assert "no result to build" in build().note.text()
    run_text("Normalize", disabled=("Build",))
    assert "skipped: in the disabled list" in build().view.text


def test_explains_a_crash_of_the_code_generator(run_text, build):
    sabotage = (
        "import os, tvm\nfrom tvm.script import ir as I, relax as R\n"
        "tvm.register_global_func('target.build.c', lambda *_: os.abort(), override=True)\n"
    )
    run_text("LegalizeOps", sabotage + models.MLP, target="c")
    code = build()
    assert "in generate code" in code.note.text()
    assert "SIGABRT" in code.view.text


def test_a_saved_build_runs_nothing(run_text, build, workspace, tmp_path):
    run_text("LegalizeOps")
    code = build()
    run_file.save(
        workspace.compiler_client.engine.printed(workspace.selection.run).result(), tmp_path / "r"
    )
    workspace.document.reset(Project())
    workspace.runs.add(run_file.load(tmp_path / "r"))
    assert "holds only printed IR" in code.view.text


def test_the_context_panel_sets_the_threads(panel, workspace):
    form = panel("Context").threads
    form.edited.emit("threads", "3")
    assert workspace.project.context.threads == 3 and form.fields["threads"].value == "3"
    form.edited.emit("threads", None)
    assert workspace.project.context.threads is None


def test_long_code_arrives_in_order(qtbot):
    view, text = CodeView("Code"), "\n".join(f"line {number}" for number in range(60_000))
    qtbot.addWidget(view)
    with qtbot.waitSignal(view.loaded, timeout=30_000):
        view.show_code(text, None)
    assert view.toPlainText().split("\n") == text.split("\n")
