"""Finding a pass by part of its name, its initials or its documentation."""

from collections.abc import Sequence

from workbench.model.catalogue import CatalogueEntry


def search(entries: Sequence[CatalogueEntry], query: str) -> list[CatalogueEntry]:
    """The entries that match every word, best first. With no words, all of them as they are."""
    words = query.lower().split()
    if not words:
        return list(entries)
    ranked = [([_rank(entry, word) for word in words], entry) for entry in entries]
    found = [(sum(ranks), entry) for ranks, entry in ranked if all(ranks)]
    return [entry for _, entry in sorted(found, key=lambda pair: (-pair[0], len(pair[1].label)))]


def _rank(entry: CatalogueEntry, word: str) -> int:
    label = entry.label.lower()
    initials = "".join(filter(str.isupper, entry.label)).lower()
    tests = (
        label == word,
        initials == word,
        label.startswith(word),
        word in label,
        word in f"{entry.id} {entry.name} {entry.group}".lower(),
        word in entry.doc.lower(),
    )
    return len(tests) - tests.index(True) if any(tests) else 0
