"""A project is one frozen value: everything that decides what a run does."""

import hashlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack
from msgspec.structs import replace

from workbench.model import expressions
from workbench.model.builder.blueprint import BlueprintNode
from workbench.model.pipeline import Call, OptLevel, Step, Steps, transform

DATA_SUFFIXES = (".json", ".onnx")
MAX_THREADS = 4096

CompilerName = Literal["tvm", "torchscript"]


class _Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The base class of a project's parts, which are frozen and refuse unknown fields."""


class Input(_Part, frozen=True):
    """The module to start from. It is the Builder's `blueprint`, or `text`, or the file at `path`.

    Text with a path is an edited copy of that file. `shapes` fixes the shapes of a model's
    inputs, and `module` picks one where a script defines several.
    """

    path: str = ""
    shapes: dict[str, tuple[Annotated[int, Meta(ge=0, le=2**63 - 1)], ...]] = {}
    module: str | None = None
    text: str | None = None
    blueprint: BlueprintNode | None = None

    @property
    def file(self) -> str | None:
        """The file that holds the module, unless the project itself does."""
        return self.path if self.text is None and self.blueprint is None else None

    @property
    def name(self) -> str:
        if self.blueprint:
            return "Builder module"
        name = PurePath(self.path).name
        return name if self.text is None else f"{name} (edited)" if name else "Source text"

    @property
    def label(self) -> str:
        """The file; or else a name with a digest, which tells any two contents apart."""
        if self.file is not None:
            return self.file
        content = msgpack.encode((self.path, self.text, self.blueprint))
        return f"{self.name} #{hashlib.sha256(content).hexdigest()[:24]}"

    @property
    def is_model(self) -> bool:
        """Whether it is a framework's model, which an importer turns into a module."""
        return PurePath(self.file or "").suffix.lower() in (".onnx", ".pt2")

    @property
    def is_code(self) -> bool:
        """Whether loading it runs a program."""
        if self.blueprint:
            return False
        return self.text is not None or PurePath(self.path).suffix.lower() not in DATA_SUFFIXES


class Context(_Part, frozen=True):
    """The PassContext and the target. `target` is a name, or a JSON object as text.

    `threads` is how many threads run the model. None means one for each physical core.
    """

    target: str = "llvm"
    opt_level: OptLevel = 2
    disabled: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    config: dict[str, Any] = {}
    threads: Annotated[int, Meta(ge=1, le=MAX_THREADS)] | None = None


class Limits(_Part, frozen=True):
    """The limits on time and memory.

    None means no time limit, and three quarters of the machine's memory.
    """

    seconds: Annotated[float, Meta(gt=0)] | None = None
    megabytes: Annotated[int, Meta(gt=0)] | None = None


class Checks(_Part, frozen=True):
    """The settings for checking and timing results.

    `arrays` is an `.npz` of inputs and expected outputs.

    A tolerance of None follows the dtype. `sizes` fixes symbolic dimensions, by name.
    """

    arrays: str | None = None
    rtol: Annotated[float, Meta(ge=0)] | None = None
    atol: Annotated[float, Meta(ge=0)] | None = None
    seed: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    sizes: dict[str, Annotated[int, Meta(ge=0, le=2**31 - 1)]] = {}


class StockPipeline(_Part, frozen=True):
    """The steps of the preset `name`, as the compiler made them for `target` and `config`.

    It is what a project's pipeline is compared with to find the user's edits. Its uids are empty.
    """

    name: str
    target: str
    steps: Steps
    config: dict[str, Any] = {}


class Project(_Part, frozen=True):
    """The input, the pipeline and every setting that decides what a run does.

    In memory every path is absolute. Only the file holds relative ones.

    `compiler` is for an input that does not show which it is meant for. `preset` is what the
    pipeline was made from, if it was made from a preset.
    """

    input: Input | None = None
    pipeline: Steps = ()
    context: Context = Context()
    instruments: tuple[Call, ...] = ()
    limits: Limits = Limits()
    plugins: tuple[str, ...] = ()
    checks: Checks = Checks()
    compiler: CompilerName | None = None
    preset: StockPipeline | None = None

    def programs(self) -> list[str]:
        """What running this project would execute: files, and the label of its own text."""
        source = [self.input.label] if self.input and self.input.is_code else []
        return [*source, *self.plugins]


def map_paths(project: Project, change: Callable[[str], str]) -> Project:
    """The project with `change` applied to every file name in it."""

    def argument(text: str) -> str:
        path = expressions.path_in(text)
        return text if path is None else expressions.path_expression(change(path))

    def call(step: Call) -> Call:
        return replace(step, arguments={k: argument(v) for k, v in step.arguments.items()})

    def step(item: Step) -> Step:
        return call(item) if isinstance(item, Call) else item

    source, arrays = project.input, project.checks.arrays
    return replace(
        project,
        input=replace(source, path=change(source.path)) if source and source.path else source,
        pipeline=transform(project.pipeline, step),
        instruments=tuple(map(call, project.instruments)),
        plugins=tuple(map(change, project.plugins)),
        checks=replace(project.checks, arrays=arrays and change(arrays)),
    )
