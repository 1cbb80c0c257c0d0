"""The use cases, each written once for the window, the command line and Python.

The names here are the Python API. Each function starts a `Session` for one call:

    from workbench import api

    result = api.diagnose(mod, pipeline="Normalize, MyPass", plugins=["acme.py"])
    assert result.kind == "none", result.message
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from workbench.api.fusion import FusionEdgeResult
from workbench.api.profiling import ProfileResult
from workbench.api.results import BuildResult, DiagnoseResult, RunResult, VariantResult
from workbench.api.session import Session
from workbench.api.tuning.results import TuneResult
from workbench.model.errors import UserError

__all__ = [
    "BuildResult",
    "DiagnoseResult",
    "FusionEdgeResult",
    "ProfileResult",
    "RunResult",
    "Session",
    "TuneResult",
    "UserError",
    "VariantResult",
    "build",
    "diagnose",
    "explain_fusion",
    "profile",
    "run",
    "tune",
    "worth",
]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _in_own_session(
    method: Callable[Concatenate[Session, _Arguments], _Result],
) -> Callable[_Arguments, _Result]:
    """A method as a function, which also takes the session's `python` keyword."""

    @functools.wraps(method)
    def function(*arguments: Any, **keywords: Any) -> _Result:
        with Session(keywords.pop("python", None)) as session:
            return method(session, *arguments, **keywords)

    signature = inspect.signature(method)
    without_self = list(signature.parameters.values())[1:]
    vars(function)["__signature__"] = signature.replace(parameters=without_self)
    return function


run = _in_own_session(Session.run)
diagnose = _in_own_session(Session.diagnose)
build = _in_own_session(Session.build)
tune = _in_own_session(Session.tune)
profile = _in_own_session(Session.profile)
worth = _in_own_session(Session.worth)
explain_fusion = _in_own_session(Session.explain_fusion)
