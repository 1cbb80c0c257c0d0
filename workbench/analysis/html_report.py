"""A run as one page, with its diffs. The page has no script and loads nothing."""

from collections.abc import Iterator
from html import escape

from workbench.analysis.diff.functions import diff_functions, differing, summary
from workbench.analysis.diff.rows import DiffCell, DiffRows, fold_text
from workbench.analysis.public_run import PublicRun
from workbench.model import differences, wording
from workbench.model.run import Run, Span

MAX_ROWS = 5000
"""Of one function in one pass. A browser labours under many more."""

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --muted: #667080; --line: #ccd0d7; --head: #f2f3f5;
  --old: #fdebea; --old-word: #f9bdba; --new: #e3f7e6; --new-word: #a9e8b6; --bar: #2563c9 }
@media (prefers-color-scheme: dark) { :root { --muted: #969fad; --line: #43474f; --head: #26282d;
  --old: #402426; --old-word: #7c3436; --new: #1e3626; --new-word: #2c6a3e; --bar: #6ca6ff } }
body { font: 15px/1.4 system-ui, sans-serif; margin: 1.5em }
table { border-collapse: collapse }
th { text-align: left }
pre { white-space: pre-wrap }
summary { cursor: pointer }
small, .unchanged, .skipped, .n, .fold { color: var(--muted); font-weight: normal }
.failed { font-weight: bold }
.passes td, .passes th { padding: 1px 14px 1px 0 }
.time, .n { text-align: right }
.bar { height: .7em; background: var(--bar) }
.function { border: 1px solid var(--line); margin: .5em 0; font: 12.5px/1.35 monospace }
.function summary, .fold { background: var(--head); padding: .3em .6em; overflow-wrap: anywhere }
.function table { width: 100%; table-layout: fixed }
.function td { white-space: pre-wrap; overflow-wrap: anywhere; vertical-align: top }
col.n { width: 9ch }
.old { background: var(--old) } del { background: var(--old-word) }
.new { background: var(--new) } ins { background: var(--new-word) }
del, ins { text-decoration: none; font-weight: bold }
"""
_SIDES = {"-": ("old", "del"), "+": ("new", "ins"), " ": ("same", "")}


def html_report(run: Run) -> str:
    public = PublicRun(run)
    run = public.run
    title = escape(differences.title(run))
    own = [span for span in run.spans if span.role != "foreign"]
    shown = [span for span in run.leaves() if span.outcome == "changed"]
    run.archive = public.archive(n for span in shown for n in (span.before, span.after or 0))
    settings = escape("\n".join(public.description()))
    parts = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{title} – Pass Workbench</title>\n<style>{_STYLE}</style>",
        f"<h1>{title}</h1>\n<p>{escape(wording.headline(run))}</p>",
        f"<pre>{escape(run.failure.message)}</pre>" if run.failure else "",
        *(f"<p>Warning: {escape(warning.text)}</p>" for warning in run.warnings),
        f"<details><summary>Settings</summary><pre>{settings}</pre></details>",
        *_passes(run, own, {span.index for span in shown}),
        *(part for span in shown for part in _pass(run, span)),
        "</html>\n",
    ]
    return "\n".join(parts)


def _passes(run: Run, own: list[Span], linked: set[int]) -> Iterator[str]:
    elsewhere = run.foreign_counts()
    longest = max((span.seconds for span in own), default=0) or 1
    yield '<h2>Passes</h2>\n<table class="passes">'
    yield '<tr><th>pass<th class="time">time<th><th>outcome'
    for span in own:
        name, outcome = escape(span.label), escape(wording.outcome(span))
        if span.index in linked:
            name = f'<a href="#pass-{span.index}">{name}</a>'
        if count := elsewhere[span.index]:
            outcome += f" <small>(ran {wording.plural(count, 'pass')} on other modules)</small>"
        yield (
            f'<tr class="{span.outcome}"><td style="padding-left: {span.depth * 1.5}em">{name}'
            f'<td class="time">{"" if span.reason else wording.duration(span.seconds)}'
            f'<td><div class="bar" style="width: {span.seconds / longest * 12:.2f}em"></div>'
            f"<td>{outcome}"
        )
    yield "</table>"


def _pass(run: Run, span: Span) -> Iterator[str]:
    heading = f'<h2 id="pass-{span.index}">{escape(span.label)}'
    if span.after is None or not {span.before, span.after} <= run.archive.listings.keys():
        yield f"{heading}</h2>\n<p>The run does not hold the IR of this pass.</p>"
        return
    diffs = diff_functions(differing((run.archive, span.before), (run.archive, span.after)))
    yield f"{heading} <small>{summary(diffs) or 'no change that shows in print'}</small></h2>"
    for diff_rows in map(DiffRows, diffs):
        opened = " open" if diff_rows.diff.change == "changed" else ""
        yield f'<details class="function"{opened}>'
        yield f"<summary><b>{escape(diff_rows.diff.name)}</b> {diff_rows.verdict}</summary>"
        yield from _table(diff_rows, split=diff_rows.diff.change == "changed")
        yield "</details>"


def _table(diff_rows: DiffRows, split: bool) -> Iterator[str]:
    rows, across = diff_rows.rows(), 4 if split else 2
    yield "<table>" + '<col class="n"><col>' * (across // 2)
    for row in rows[:MAX_ROWS]:
        if row[0] == "fold":
            yield f'<tr><td class="fold" colspan="{across}">⋯ {fold_text(row)}</td></tr>'
        else:
            cells = diff_rows.cells(row) if split else diff_rows.unified(row)
            yield f"<tr>{''.join(map(_cell, cells))}</tr>"
    if len(rows) > MAX_ROWS:
        rest = f"{wording.plural(len(rows) - MAX_ROWS, 'more row')}: open the run to see them"
        yield f'<tr><td class="fold" colspan="{across}">⋯ {rest}</td></tr>'
    yield "</table>"


def _cell(whole: DiffCell | None) -> str:
    if whole is None:
        return "<td></td><td></td>"
    cell = whole.shortened()
    side, tag = _SIDES[cell.sign]
    text, done = "", 0
    for start, end in cell.marks:
        marked = escape(cell.text[start:end], quote=False)
        text += f"{escape(cell.text[done:start], quote=False)}<{tag}>{marked}</{tag}>"
        done = end
    text += escape(cell.text[done:], quote=False)
    if cell.note:
        text += f" <small>← {escape(cell.note)}</small>"
    return f'<td class="n {side}">{cell.number} {cell.sign} </td><td class="{side}">{text}</td>'
