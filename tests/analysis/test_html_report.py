from html.parser import HTMLParser

from tests import models
from workbench.analysis import html_report as module
from workbench.analysis.html_report import html_report


class Page(HTMLParser):
    def __init__(self, run):
        super().__init__()
        self.tags, self.text, self.marked = [], "", []
        self._inside = None
        self.feed(html_report(run))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._inside = tag

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        self.text += data
        if self._inside == "ins":
            self.marked.append(data)

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def test_has_the_diffs_and_needs_nothing_else(engine, run_of, project_of):
    run = run_of(project_of("Normalize, LegalizeOps, AnnotateTIROpPattern, FoldConstant, FuseOps"))
    page = Page(engine.printed(run).result())
    assert any("fused_matmul" in words for words in page.marked)
    assert "passes on other modules" in page.text
    assert page.values("href") == [f"#{name}" for name in page.values("id")]
    assert len(page.values("id")) == 4
    assert not page.values("src")


def test_the_users_text_stays_text(engine, run_of, project_of):
    markup = "<script>alert(1)</script>"
    text = models.MLP.replace("with R", f'R.func_attr({{"note": "{markup}"}})\n        with R')
    run = run_of(project_of(f"Sequential(LegalizeOps, name='{markup}')", text))
    page = Page(engine.printed(run).result())
    assert page.text.count(markup) >= 3
    assert "script" not in dict(page.tags)


def test_says_what_it_leaves_out(engine, run_of, project_of, monkeypatch):
    run = run_of(project_of("LegalizeOps"))
    assert "does not hold the IR" in Page(run).text
    monkeypatch.setattr(module, "MAX_ROWS", 3)
    assert "more rows" in Page(engine.printed(run).result()).text


def test_a_failed_run_has_its_message(run_of, project_of):
    run = run_of(project_of(*reversed(models.RAISES)))
    assert run.failure.message in Page(run).text
