"""A project is one frozen value: everything that decides what a run does."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from workbench.model import expressions
from workbench.model.pipeline import Call, OptLevel, Step, Steps, transform

DATA_SUFFIXES = (".json", ".onnx")


class _Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Input(_Part, frozen=True):
    """The module to start from. `shapes` fixes the shapes of a model's inputs."""

    path: str
    shapes: dict[str, tuple[Annotated[int, Meta(ge=0, le=2**63 - 1)], ...]] = {}

    @property
    def is_code(self) -> bool:
        """Whether loading it runs a program."""
        return not self.path.lower().endswith(DATA_SUFFIXES)


class Context(_Part, frozen=True):
    """The PassContext and the target. `target` is a name, or a JSON object as text."""

    target: str = "llvm"
    opt_level: OptLevel = 2
    disabled: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    config: dict[str, Any] = {}


class Limits(_Part, frozen=True):
    """None means no time limit, and three quarters of the machine's memory."""

    seconds: Annotated[float, Meta(gt=0)] | None = None
    megabytes: Annotated[int, Meta(gt=0)] | None = None


class Project(_Part, frozen=True):
    """In memory every path is absolute; only the file holds relative ones."""

    input: Input | None = None
    pipeline: Steps = ()
    context: Context = Context()
    instruments: tuple[Call, ...] = ()
    limits: Limits = Limits()

    def programs(self) -> list[str]:
        """The files that running this project would execute."""
        return [self.input.path] if self.input and self.input.is_code else []


def map_paths(project: Project, change: Callable[[str], str]) -> Project:
    """The project with `change` applied to every file name in it."""

    def argument(text: str) -> str:
        path = expressions.path_in(text)
        return text if path is None else expressions.path_expression(change(path))

    def call(step: Call) -> Call:
        return replace(step, arguments={k: argument(v) for k, v in step.arguments.items()})

    def step(item: Step) -> Step:
        return call(item) if isinstance(item, Call) else item

    return replace(
        project,
        input=project.input and replace(project.input, path=change(project.input.path)),
        pipeline=transform(project.pipeline, step),
        instruments=tuple(map(call, project.instruments)),
    )
