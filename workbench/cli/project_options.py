"""The options that shape a project, which every command that runs a pipeline shares."""

import functools
import inspect
import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from msgspec.structs import replace
from typer import Argument, Option

from workbench.cli import inputs
from workbench.cli.options import (
    CompilerOption,
    MaxMemory,
    Plugins,
    PythonOption,
    Repeated,
    describe,
    input_file,
    with_plugins,
)
from workbench.cli.presets import follow_preset
from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.pipeline_text import parse_instrument, parse_pipeline
from workbench.model.presets import with_preset
from workbench.model.project import MAX_THREADS, Context, Limits, Project, map_paths
from workbench.protocol.messages import Event
from workbench.protocol.presets import CheckPreset
from workbench.protocol.runs import Describe, ExpandPreset, Load
from workbench.runner.worker import Worker
from workbench.storage import project_file
from workbench.storage.compiler_choice import compiler_of
from workbench.storage.outputs import Outputs, check_outputs, files_read


@dataclass
class ProjectOptions:
    """Each overrides the project's value; those that may repeat add to it."""

    input: Annotated[Path, Argument(help="A project (.pwb), a module in any form, or - for stdin.")]
    pipeline: Annotated[
        str | None, Option(metavar="TEXT", help="The passes, such as 'LegalizeOps, FuseOps'.")
    ] = None
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="default, zero, build or tir; for TorchScript, inference or clean-up.",
        ),
    ] = None
    update_preset: Annotated[
        bool,
        Option(
            "--update-preset",
            help="Make a project's edited preset again for the target and config, keeping edits.",
        ),
    ] = False
    target: Annotated[
        str | None, Option(help="A name, JSON, or native for this machine's CPU. By default llvm.")
    ] = None
    threads: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=MAX_THREADS,
            help="Threads that run the model. By default one for each physical core.",
        ),
    ] = None
    opt_level: Annotated[int | None, Option(min=0, max=2**31 - 1, help="By default 2.")] = None
    disable: Annotated[Repeated, Option(metavar="NAME", help="Add to the disabled list.")] = None
    require: Annotated[Repeated, Option(metavar="NAME", help="Add to the required list.")] = None
    config: Annotated[Repeated, Option(metavar="KEY=JSON", help="Set a config option.")] = None
    instrument: Annotated[
        Repeated, Option(metavar="TEXT", help="Attach one, such as 'SkipAfter(3)'.")
    ] = None
    plugin: Plugins = None
    shape: Annotated[
        Repeated, Option(metavar="NAME=1,32", help="Fix the shape of a model's input.")
    ] = None
    module: Annotated[
        str | None, Option(metavar="NAME", help="Pick one, where a script defines several.")
    ] = None
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", min=0.001, help="Limit the pipeline's time.")
    ] = None
    max_memory: MaxMemory = None
    compiler: CompilerOption = None
    python: PythonOption = None

    def resolve(
        self, worker: Worker, on_event: Callable[[Event], None]
    ) -> tuple[Project, Catalogue]:
        """The project that these options describe, and its compiler's catalogue."""
        if self.pipeline is not None and self.preset is not None:
            raise UserError("Give --pipeline or --preset, not both.")
        if not math.isfinite(self.timeout or 0):
            raise UserError("--timeout takes a number of seconds. Leave it out for no limit.")
        stored = project_file.is_project(self.input)
        project = project_file.load(self.input) if stored else Project(inputs.named(self.input))
        project = with_plugins(_absolute(self._with_input(project)), self.plugin)
        limits = Limits(
            self.timeout or project.limits.seconds, self.max_memory or project.limits.megabytes
        )
        project = replace(project, limits=limits)
        catalogue = describe(project, worker, on_event)
        attached = (parse_instrument(text, catalogue) for text in self.instrument or ())
        earlier = project.context
        project = replace(
            project,
            context=self._context(project.context, catalogue),
            instruments=(*project.instruments, *attached),
        )
        if self.pipeline is not None:
            steps = parse_pipeline(self.pipeline, catalogue)
            project = replace(project, pipeline=steps, preset=None)
        elif self.preset is not None or not stored:
            request = ExpandPreset(project, self.preset or "default")
            project = with_preset(project, request.name, worker.submit(request, on_event).result())
        else:
            outdated = worker.submit(CheckPreset(project, earlier), on_event).result()
            project = follow_preset(project, outdated, update=self.update_preset)
        loaded = worker.submit(Load(project), on_event).result()
        inputs.tell(loaded, catalogue, offer=not stored and self.pipeline is self.preset is None)
        return _absolute(project), catalogue

    def files_read(self, project: Project) -> list[Path | str | None]:
        """What no output may replace, for the project that `resolve` gave."""
        module = project.input.file if project.input else None
        return [self.input, module, project.checks.arrays, *project.plugins]

    def check_outputs(self, outputs: Outputs, project: Project, worker: Worker) -> None:
        """Refuse an output that would replace a file that the resolved project reads."""
        loaded = worker.submit(Load(project)).result()
        catalogue = worker.submit(Describe(project)).result()
        reads = files_read(project, loaded, catalogue)
        if not project_file.is_project(self.input):  # --save-project may update a project.
            reads.append(input_file(self.input))
        check_outputs(outputs, reads)

    def _with_input(self, project: Project) -> Project:
        if project.input is None:
            raise UserError(f"{self.input} has no input. Open it in the window and choose one.")
        module = self.module or project.input.module
        shapes = project.input.shapes | dict(map(_shape, self.shape or ()))
        source = replace(project.input, shapes=shapes, module=module)
        project = replace(project, input=source, compiler=self.compiler or project.compiler)
        if self.compiler not in (None, actual := compiler_of(project)):
            raise UserError(f"{source.name} is an input for {actual}, and not for {self.compiler}.")
        return project

    def _context(self, context: Context, catalogue: Catalogue) -> Context:
        if self.target is not None and not catalogue.targets:
            raise UserError("This input's compiler has no targets. Leave --target out.")

        def extended(names: tuple[str, ...], words: Repeated) -> tuple[str, ...]:
            return tuple(dict.fromkeys([*names, *map(catalogue.listed_name, words or ())]))

        return Context(
            target=context.target if self.target is None else self.target,
            opt_level=context.opt_level if self.opt_level is None else self.opt_level,
            disabled=extended(context.disabled, self.disable),
            required=extended(context.required, self.require),
            config=context.config | dict(map(_setting, self.config or ())),
            threads=self.threads or context.threads,
        )


def takes_project(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of ProjectOptions in place of the command's first parameter."""

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        options = ProjectOptions(**{f.name: given.pop(f.name) for f in fields(ProjectOptions)})
        command(options, **given)

    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [*inspect.signature(ProjectOptions).parameters.values(), *own]
    gathered.__annotations__ = {p.name: p.annotation for p in parameters}
    vars(gathered)["__signature__"] = inspect.Signature(parameters)
    return gathered


def _absolute(project: Project) -> Project:
    return map_paths(project, lambda name: str(Path(name).absolute()))


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    found = re.fullmatch(r"(.+)=\s*(\d{1,18}(?:\s*[,x]\s*\d{1,18})*)?\s*", text)
    if not found:
        raise UserError(f"--shape takes a name and sizes, such as input_ids=1,32; not {text}.")
    return found[1], tuple(map(int, re.findall(r"\d+", found[2] or "")))


def _setting(text: str) -> tuple[str, object]:
    key, _, value = text.partition("=")
    try:
        return key.strip(), json.loads(value)
    except (ValueError, RecursionError):
        raise UserError(
            f"--config takes KEY=VALUE with a JSON value, such as tirx.disable_vectorize=true; "
            f"not {text[:200]}."
        ) from None
