"""The input on the command line: where it comes from, and what there is to say about it."""

import json
import shlex
import sys
from pathlib import Path

from workbench.cli.terminal import notice
from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.ir import Loaded
from workbench.model.pipeline_text import format_pipeline
from workbench.model.project import Context, Input
from workbench.storage import wrong_files


def named(path: Path) -> Input:
    """`-` is text on standard input."""
    if str(path) != "-":
        return Input(str(path))
    given = sys.stdin.buffer.read()
    wrong_files.check_text(given[: wrong_files.HEAD_BYTES], "Standard input")
    try:
        return Input(text=given.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError("Standard input is not UTF-8 text.") from None


def tell(loaded: Loaded, catalogue: Catalogue, offer: bool) -> None:
    """With `offer`, give the options that would run a script's own passes."""
    for note in loaded.notes:
        notice(f"{'Warning' if note.level == 'warning' else 'Note'}: {note}")
    if offer and loaded.pipeline:
        text = format_pipeline(loaded.pipeline, catalogue)
        words = shlex.join(["--pipeline", text, *_options(loaded.context)])
        notice(f"Note: The script goes on to run passes on {loaded.module}. To use those: {words}")


def _options(context: Context) -> list[str]:
    usual = Context()
    pairs = [
        *[("--target", context.target)] * (context.target != usual.target),
        *[("--opt-level", str(context.opt_level))] * (context.opt_level != usual.opt_level),
        *(("--disable", name) for name in context.disabled),
        *(("--require", name) for name in context.required),
        *(("--config", f"{key}={json.dumps(value)}") for key, value in context.config.items()),
    ]
    return [word for pair in pairs for word in pair]
