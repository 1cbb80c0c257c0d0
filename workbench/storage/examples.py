"""The examples that ship with the application.

Each is a folder of `resources/examples` with an `example.json`: a title, a summary, and the file
to open.
"""

from pathlib import Path

import msgspec

from workbench.storage import places


class Example(msgspec.Struct, frozen=True):
    """An example that ships with the application."""

    title: str
    summary: str
    file: str
    rank: int

    @property
    def path(self) -> Path:
        return Path(self.file)


def shipped() -> list[Example]:
    found = []
    for card in (places.resources() / "examples").glob("*/example.json"):
        example = msgspec.json.decode(card.read_bytes(), type=Example)
        found.append(msgspec.structs.replace(example, file=str(card.with_name(example.file))))
    return sorted(found, key=lambda example: example.rank)


def is_example(path: Path) -> bool:
    return path.resolve().is_relative_to((places.resources() / "examples").resolve())
