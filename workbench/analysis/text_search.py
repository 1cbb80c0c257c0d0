"""Which passes of a run made some text, and which removed it."""

import re
from functools import cache
from typing import Literal

from msgspec import Struct

from workbench.analysis.run_snapshots import RunSnapshots
from workbench.model import wording
from workbench.model.errors import UserError
from workbench.model.run import Span

Effect = Literal["made it", "added more", "removed some", "removed it"]

_EXCERPT = 200


class TextQuery(Struct, frozen=True):
    """A text to search a run for, and how to match it."""

    text: str
    match_case: bool = False
    whole_word: bool = False
    regex: bool = False

    def pattern(self) -> re.Pattern[str]:
        source = self.text if self.regex else re.escape(self.text)
        source = rf"(?<!\w)(?:{source})(?!\w)" if self.whole_word else source
        try:
            pattern = re.compile(source, re.MULTILINE | (0 if self.match_case else re.IGNORECASE))
        except (re.error, RecursionError, OverflowError) as error:
            reason = getattr(error, "msg", "it is too large")
            raise UserError(f"This is not a regular expression: {reason}.") from None
        if pattern.fullmatch(""):
            raise UserError("This pattern matches the empty string, so it would match everywhere.")
        return pattern


class SearchHit(Struct, frozen=True):
    """A pass that changed how often the text occurs. `line` counts from 1 in `function`, after the
    pass if it added the text and otherwise before; `found` is the text as it stands there.
    """

    span: Span
    label: str
    before: int
    after: int
    function: str
    line: int
    found: str
    excerpt: str

    @property
    def effect(self) -> Effect:
        if self.after > self.before:
            return "added more" if self.before else "made it"
        return "removed some" if self.after else "removed it"


class SearchResults(Struct, frozen=True):
    """The results of searching a run.

    The counts in the input and the result are None where the run lacks that IR. `unsearched` counts
    the passes whose IR the run lacks.
    """

    hits: list[SearchHit]
    in_input: int | None
    in_result: int | None
    unsearched: int

    def verdict(self) -> str:
        first = {hit.effect: hit.label for hit in reversed(self.hits)}
        parts = []
        if self.in_input:
            parts.append(f"In the input, {wording.plural(self.in_input, 'time')}.")
        elif "made it" in first:
            parts.append(f"First made by {first['made it']}.")
        if "removed it" in first:
            parts.append(f"Removed by {first['removed it']}.")
        if self.in_result:
            parts.append(f"In the result, {wording.plural(self.in_result, 'time')}.")
        parts = parts or ["Not found in this run."]
        if self.unsearched:
            parts.append(f"The run lacks the IR of {wording.plural(self.unsearched, 'pass')}.")
        return " ".join(parts)


def search(run_snapshots: RunSnapshots, query: TextQuery) -> SearchResults:
    """Find the passes that changed the number of matches.

    A pass is left out if a pass inside it accounts for the change.
    """
    pattern = query.pattern()

    @cache
    def count(digest: str) -> int:
        return sum(1 for _ in pattern.finditer(run_snapshots.function(digest).text))

    def total(number: int) -> int | None:
        listing = run_snapshots.listings.get(number)
        return None if listing is None else sum(map(count, listing.values()))

    def hit(span: Span, before: int, after: int) -> SearchHit:
        old, new = run_snapshots.listings[span.before], run_snapshots.listings[span.after or 0]
        more, fewer = (new, old) if after > before else (old, new)
        name = next(n for n in more if count(more[n]) > (count(fewer[n]) if n in fewer else 0))
        other = run_snapshots.function(fewer[name]).text if name in fewer else ""
        place = _place(pattern, run_snapshots.function(more[name]).text, other)
        return SearchHit(span, run_snapshots.label(span), before, after, name, *place)

    hits: list[SearchHit] = []
    unsearched = 0
    explained: dict[int, int] = {}
    for span in reversed(run_snapshots.spans):
        if span.outcome != "changed" or span.after is None:
            continue
        before, after = total(span.before), total(span.after)
        if before is None or after is None:
            unsearched += 1
            continue
        if span.parent is not None:
            explained[span.parent] = explained.get(span.parent, 0) + after - before
        if after - before != explained.get(span.index, 0) and after != before:
            hits.append(hit(span, before, after))
    return SearchResults(hits[::-1], total(0), total(run_snapshots.final), unsearched)


def _place(pattern: re.Pattern[str], text: str, other: str) -> tuple[int, str, str]:
    """The first match on a line that `other` lacks, or failing that the first of all."""
    shared = set(other.split("\n"))

    def around(match: re.Match[str]) -> tuple[int, int]:
        end = text.find("\n", match.start())
        return text.rfind("\n", 0, match.start()) + 1, len(text) if end < 0 else end

    fresh = (m for m in pattern.finditer(text) if text[slice(*around(m))] not in shared)
    match = next(fresh, None) or next(pattern.finditer(text))
    start, end = around(match)
    start = max(start, match.start() - _EXCERPT // 4)
    excerpt = text[start : min(end, start + _EXCERPT)].strip()
    return text.count("\n", 0, match.start()) + 1, match[0].partition("\n")[0], excerpt
