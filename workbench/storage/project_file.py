"""The `.pwb` format: indented JSON with a version, relative paths and no generated ids."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from workbench.model import expressions
from workbench.model.builder import blueprint
from workbench.model.errors import UserError
from workbench.model.pipeline import MAX_DEPTH, Call, anonymous, depth, new_uid, renewed, walk
from workbench.model.project import Project, map_paths
from workbench.storage import files

SUFFIX = ".pwb"
FORMAT = "pass-workbench-project"
VERSION = 2
"""Version 2 adds `preset` and `context.threads`. A project with neither is written as version 1."""
MAX_BYTES = 64_000_000


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def load(path: Path) -> Project:
    project = _decode(files.read_text(path, MAX_BYTES), path)
    folder = path.resolve().parent
    return map_paths(project, lambda name: os.path.normpath(folder / name.replace("\\", "/")))


def save(project: Project, path: Path) -> None:
    """Write atomically. A file there that is damaged or newer is refused, not replaced."""
    check_replaceable(path)
    folder = path.resolve().parent
    files.write_text(path, encode(map_paths(project, lambda name: _relative(name, folder))))


def check_replaceable(path: Path) -> None:
    """Raise now if `save` would refuse this path."""
    files.check_writable(path)
    if path.is_file() and path.stat().st_size:
        try:
            load(path)
        except UserError as error:
            raise UserError(f"{error} It was left as it is: save under another name.") from None


def check_output(path: Path) -> None:
    """As `check_replaceable`, and refuse a name that would not be opened as a project."""
    if not is_project(path):
        raise UserError(f"Cannot write {path}: end the name in {SUFFIX}.")
    check_replaceable(path)


def encode(project: Project) -> str:
    # msgspec leaves a default out only if it is that very object.
    document = {key: value for key, value in msgspec.to_builtins(project).items() if value != {}}
    _drop_uids((*document.get("pipeline", ()), *document.get("instruments", ())))
    if project.preset:
        stock = document["preset"] = {k: v for k, v in document["preset"].items() if v != {}}
        _drop_uids(stock["steps"])
    version = VERSION if project.preset or project.context.threads else 1
    document = {"format": FORMAT, "version": version, **document}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def check(project: Project) -> None:
    """Check what the types alone cannot. Call it for every project that came from a file."""
    stock = project.preset.steps if project.preset else ()
    if depth((*project.pipeline, *stock)) > MAX_DEPTH:
        raise UserError(f"Sequentials nest at most {MAX_DEPTH} deep")
    built = project.input and project.input.blueprint
    if built and blueprint.depth(built) > blueprint.MAX_DEPTH:
        raise UserError(f"the Builder's scopes nest at most {blueprint.MAX_DEPTH} deep")
    try:
        msgspec.msgpack.encode(project)
    except (OverflowError, UnicodeEncodeError):
        raise UserError(
            "it holds a number that needs more than 64 bits, or an unpaired Unicode surrogate"
        ) from None
    calls = [(f"step {list(path)}", step) for path, step in walk(project.pipeline)]
    calls += [(f"instrument [{n}]", call) for n, call in enumerate(project.instruments)]
    for place, call in calls:
        for name, text in call.arguments.items() if isinstance(call, Call) else ():
            try:
                if not name.isidentifier():
                    raise UserError("That is no parameter name.")
                expressions.canonical(text)
            except UserError as error:
                raise UserError(f"argument {name} of {place}: {str(error).rstrip('.')}") from None


def _decode(text: str, path: Path) -> Project:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UserError(f"{path} is damaged at {place}: {error.msg}.", line=error.lineno) from None
    except (RecursionError, ValueError):
        raise UserError(f"{path} is damaged: a value in it is too deep or too long.") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise UserError(f'{path} is not a Pass Workbench project: "format" is not "{FORMAT}".')
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise UserError(f'{path} is damaged: "version" must be a whole number from 1.')
    if version > VERSION:
        raise UserError(
            f'{path} has "version": {version}, and this Pass Workbench reads up to {VERSION}. '
            "Upgrade to open it."
        )
    try:
        project = msgspec.convert(document, Project)
        check(project)
    except (msgspec.ValidationError, UserError, RecursionError) as error:
        raise UserError(f"{path} is damaged: {error}.") from None
    instruments = tuple(replace(call, uid=new_uid()) for call in project.instruments)
    stock = project.preset and replace(project.preset, steps=anonymous(project.preset.steps))
    return replace(
        project, pipeline=renewed(project.pipeline), instruments=instruments, preset=stock
    )


def _drop_uids(steps: Any) -> None:
    for step in steps:
        del step["uid"]
        _drop_uids(step.get("steps", ()))


def _relative(name: str, folder: Path) -> str:
    path = Path(name).absolute()
    if path.drive != folder.drive:
        return path.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder)).as_posix()
