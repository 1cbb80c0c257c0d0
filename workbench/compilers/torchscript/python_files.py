"""Runs a Python file, and finds the module or function to use as the input."""

import inspect
import random
from typing import Any, NamedTuple

import numpy
import torch

from workbench.compilers.interface import explain
from workbench.compilers.user_code.main_script import MainScript
from workbench.compilers.user_code.user_frames import user_frames
from workbench.model.errors import UserError, missing_package, suggest

EXAMPLES = "example_inputs"
SEED = 0
"""Weights that a file leaves to chance must come out the same in a replay, or in another run."""


class FoundModel(NamedTuple):
    """The module or function that a Python file defines.

    `name` is the one of `names` that was taken. While it is None, so is the rest.
    """

    names: tuple[str, ...]
    name: str | None = None
    made: Any = None
    eager: Any = None
    examples: tuple[Any, ...] = ()
    was_training: bool = False


def run(script: MainScript, pick: str | None) -> FoundModel:
    with script.entered():
        try:
            torch.manual_seed(SEED)
            numpy.random.seed(SEED)
            random.seed(SEED)
            try:
                script.run()
            except SystemExit as ending:
                if ending.code:
                    raise
            return _take(script.globals, pick)
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            script.check_no_pointer()
            lines = [f.lineno for f in user_frames(error) if f.filename == script.filename]
            cause = missing_package(error) or explain(error)
            raise UserError(str(cause), line=lines[-1] if lines else None) from None


def _take(defined: dict[str, Any], pick: str | None) -> FoundModel:
    tiers = _candidates(defined)
    names = tuple(name for tier in tiers for name in tier)
    if not names:
        raise UserError(
            "It defines nothing to script. Define a function, or make a torch.nn.Module at the "
            "top level, as in: model = Net(64)"
        )
    if pick and pick not in names:
        hint = suggest(pick, names) or f" It has {', '.join(names)}."
        raise UserError(f"It has no module or function called {pick}.{hint}")
    best = next(filter(None, tiers))
    likely = [name for name in best if not any(_uses(defined, o, name) for o in best if o != name)]
    if not pick and len(likely) != 1:
        return FoundModel(names)
    name = pick or likely[0]
    chosen = defined[name]() if inspect.isclass(defined[name]) else defined[name]
    was_training = getattr(chosen, "training", False)
    if was_training:
        chosen.eval()
    try:
        made = torch.jit.script(chosen)
    except Exception as error:
        raise UserError(f"torch.jit.script refuses {name}. {explain(error)}") from None
    given = defined.get(EXAMPLES, ())
    examples = tuple(given) if isinstance(given, tuple | list) else (given,)
    return FoundModel(names, name, made, None if made is chosen else chosen, examples, was_training)


def _candidates(defined: dict[str, Any]) -> list[list[str]]:
    """The names of the candidates, likeliest kind first.

    An object with two names gets the first.
    """
    public: dict[int, tuple[str, Any]] = {}
    for name, value in defined.items():
        if not name.startswith("_"):
            public.setdefault(id(value), (name, value))

    def named(kind: Any) -> list[str]:
        return [name for name, value in public.values() if isinstance(value, kind)]

    def own(name: str) -> bool:
        return bool(defined[name].__module__ == "__main__")

    scripted = named(torch.jit.ScriptModule)
    return [
        scripted,
        [name for name in named(torch.nn.Module) if name not in scripted],
        [name for name in named(type) if own(name) and _is_ready_module(defined[name])],
        named(torch.jit.ScriptFunction),
        [name for name in named(type(run)) if own(name)],
    ]


def _is_ready_module(kind: type) -> bool:
    try:
        inspect.signature(kind).bind()
    except (TypeError, ValueError):
        return False
    return issubclass(kind, torch.nn.Module)


def _uses(defined: dict[str, Any], whole: str, part: str) -> bool:
    user = defined[whole]
    if isinstance(user, torch.nn.Module):
        return any(inner is defined[part] for inner in user.modules())
    if isinstance(user, torch.jit.ScriptFunction):
        return f'prim::Constant[name="{part}"]' in str(user.graph)
    functions = vars(user).values() if inspect.isclass(user) else [user]
    return any(part in f.__code__.co_names for f in functions if inspect.isfunction(f))
