import pytest

from workbench.analysis.run_snapshots import RunSnapshots
from workbench.analysis.text_search import TextQuery, search
from workbench.model.errors import UserError

PIPELINE = "Sequential(LegalizeOps, AnnotateTIROpPattern), FoldConstant, FuseOps, FuseTIR"


@pytest.fixture
def run(engine, run_of, project_of):
    return engine.printed(run_of(project_of(PIPELINE))).result()


def test_says_which_pass_made_and_which_removed_it(run):
    findings = search(RunSnapshots.of(run), TextQuery('"Primitive"'))
    assert [hit.effect for hit in findings.hits] == ["made it", "removed it"]
    assert findings.verdict().startswith("First made by FuseOps. Removed by ")
    assert findings.verdict().endswith(" in FuseTIR.")


def test_a_hit_points_at_the_text(run):
    for text in ("R.nn.relu", "fused_", "op_pattern"):
        hits = search(RunSnapshots.of(run), TextQuery(text)).hits
        assert hits
        for hit in hits:
            number = hit.span.after if hit.after > hit.before else hit.span.before
            function = run.archive.snapshot(number)[hit.function]
            assert text in function.text.split("\n")[hit.line - 1]


def test_names_the_pass_and_not_its_sequential(run):
    verdict = search(RunSnapshots.of(run), TextQuery("r.MATMUL")).verdict()
    assert verdict == "In the input, 2 times. Removed by LegalizeOps."


@pytest.mark.parametrize(
    ("query", "count"),
    [
        (TextQuery("r.matmul", match_case=True), 0),
        (TextQuery("matmu", whole_word=True), 0),
        (TextQuery("R.matmul(x", whole_word=True), 2),
        (TextQuery(r"R\.(matmul|multiply)", regex=True), 3),
    ],
)
def test_options(run, query, count):
    assert search(RunSnapshots.of(run), query).in_input == count


@pytest.mark.parametrize("text", ["(", "a*", "a{99999999999999999999}"])
def test_a_useless_expression_is_refused(text):
    with pytest.raises(UserError):
        TextQuery(text, regex=True).pattern()


def test_passes_on_other_modules_are_not_searched(run):
    elsewhere = {n for s in run.spans if s.role == "foreign" for n in (s.before, s.after or 0)}
    texts = (f.text for n in elsewhere for f in run.archive.snapshot(n).values())
    assert any("tvm_ffi" in text for text in texts)
    assert search(RunSnapshots.of(run), TextQuery("tvm_ffi")).verdict() == "Not found in this run."


def test_missing_ir_is_owned_up_to(run):
    del run.archive.listings[run.leaves()[0].after]
    assert (
        "lacks the IR of 2 passes" in search(RunSnapshots.of(run), TextQuery("nothing")).verdict()
    )
