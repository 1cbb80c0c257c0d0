"""The tree that the user edits. A run links back to it through each step's `uid`."""

import secrets
from collections.abc import Callable, Iterator
from typing import Annotated

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from workbench.model.catalogue import SEQUENTIAL, label_of

MAX_DEPTH = 32

OptLevel = Annotated[int, Meta(ge=0, le=2**31 - 1)]


def new_uid() -> str:
    return secrets.token_hex(6)


class Call(
    Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag="call", tag_field="is"
):
    """A configured pass or instrument: a catalogue id, and an expression for each argument."""

    id: str
    arguments: dict[str, str] = {}
    enabled: bool = True
    uid: str = field(default_factory=new_uid)

    @property
    def label(self) -> str:
        return label_of(self.id)


class SequentialStep(
    Struct,
    frozen=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    tag="sequential",
    tag_field="is",
):
    """A step that holds other steps, as TVM's Sequential does."""

    name: str = "sequential"
    opt_level: OptLevel = 0
    required: tuple[str, ...] = ()
    enabled: bool = True
    steps: "tuple[Call | SequentialStep, ...]" = ()
    uid: str = field(default_factory=new_uid)

    @property
    def id(self) -> str:
        return SEQUENTIAL

    @property
    def label(self) -> str:
        return self.name


Step = Call | SequentialStep
Steps = tuple[Step, ...]
StepPath = tuple[int, ...]


def walk(steps: Steps, above: StepPath = ()) -> Iterator[tuple[StepPath, Step]]:
    """Every step with its path of indexes, parents first."""
    for index, step in enumerate(steps):
        yield (*above, index), step
        if isinstance(step, SequentialStep):
            yield from walk(step.steps, (*above, index))


def path_of(steps: Steps, uid: str | None) -> StepPath | None:
    return next((path for path, step in walk(steps) if step.uid == uid), None)


def find(steps: Steps, uid: str | None) -> Step | None:
    return next((step for _, step in walk(steps) if step.uid == uid), None)


def depth(steps: Steps) -> int:
    """The most Sequentials that stand one inside another."""
    return max(
        (len(path) for path, step in walk(steps) if isinstance(step, SequentialStep)), default=0
    )


def transform(steps: Steps, change: Callable[[Step], Step]) -> Steps:
    """Apply `change` to every step, children first."""
    return tuple(
        change(replace(s, steps=transform(s.steps, change)) if isinstance(s, SequentialStep) else s)
        for s in steps
    )


def with_argument(call: Call, name: str, expression: str | None) -> Call:
    """The step with an argument set. None resets it to its default."""
    arguments = call.arguments | {name: expression}
    return replace(call, arguments={k: v for k, v in arguments.items() if v is not None})


def renewed(steps: Steps) -> Steps:
    """A copy with uids of its own, which can stand in one pipeline with the original."""
    return transform(steps, lambda step: replace(step, uid=new_uid()))


def anonymous(steps: Steps) -> Steps:
    """The steps without their uids, to compare what they do."""
    return transform(steps, lambda step: replace(step, uid=""))
