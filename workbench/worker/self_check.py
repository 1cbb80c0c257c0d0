"""Starts TVM, and turns each way in which an installation can be broken into its cure."""

import sys
import traceback
from functools import cache

from workbench.compilers.interface import Compiler, explain
from workbench.model.errors import UserError, missing_package
from workbench.protocol.link import Link


def checked_tvm(link: Link) -> Compiler:
    outcome = _attempt(link)
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


@cache
def _attempt(link: Link) -> Compiler | UserError:
    """A failure is kept, because importing a half-imported TVM again fails in some other way."""
    broken = f"The TVM of {sys.executable} cannot be used"
    cure = "Repair that installation, or choose another interpreter. TVM 0.26 and 0.27 work."
    try:
        with link.hazard(f"{broken}: it crashes when it is imported. {cure}"):
            from workbench.compilers.tvm import health
            from workbench.compilers.tvm.compiler import Tvm

            compiler = Tvm()
        with link.hazard(health.json_diagnosis()):
            health.try_json()
    except Exception as error:
        return missing_package(error) or UserError(
            f"{broken}. {explain(error)}\n{cure}",
            detail="".join(traceback.format_tb(error.__traceback__)[-3:]),
        )
    return compiler
