"""Finds FuseOps in a run, and the settings that it ran with."""

from msgspec import Struct

from workbench.model import expressions, wording
from workbench.model.pipeline import Call, find, walk
from workbench.model.project import Context
from workbench.model.run import Run, Span

FUSE_OPS = "FuseOps"
MAX_DEPTH_OPTION = "relax.FuseOps.max_depth"
_DEFAULT_MAX_DEPTH = 256


class FuseOpsSettings(Struct, frozen=True):
    """The settings of one call of FuseOps.

    `level_name` says where `level` comes from. `skipped` says why the pass did not run, if it did
    not. `earlier` has the names of the passes that ran before it.
    """

    level: int = 2
    level_name: str = "opt_level"
    max_depth: int = _DEFAULT_MAX_DEPTH
    skipped: str = ""
    earlier: frozenset[str] = frozenset()


def fuse_ops_spans(run: Run) -> list[Span]:
    """Each FuseOps that ran on the user's module. If none did, those that were skipped, where a
    skipped Sequential stands for a FuseOps in it.
    """
    own = [span for span in run.spans if span.role != "foreign"]
    ran = [span for span in own if span.name == FUSE_OPS and not span.reason]
    return ran or [s for s in own if s.reason and (s.name == FUSE_OPS or _holds_fuse_ops(run, s))]


def settings_of(run: Run, span: Span) -> FuseOpsSettings:
    """A FuseOps that another pass ran is taken to have its default argument."""
    context = _context_of(run, span)
    level, level_name = context.opt_level, "opt_level"
    step = find(run.project.pipeline, span.step) if span.role == "step" else None
    if isinstance(step, Call):
        given = expressions.literal(step.arguments.get("fuse_opt_level", "-1"))
        if isinstance(given, int) and given != -1:
            level, level_name = given, "fuse_opt_level"
    depth = context.config.get(MAX_DEPTH_OPTION)
    skipped = ""
    if span.reason:
        subject = FUSE_OPS if span.name == FUSE_OPS else f"{span.label}, which holds {FUSE_OPS},"
        skipped = f"{subject} was {wording.outcome(span)}"
    return FuseOpsSettings(
        level=level,
        level_name=level_name,
        max_depth=depth if isinstance(depth, int) and depth >= 0 else _DEFAULT_MAX_DEPTH,
        skipped=skipped,
        earlier=frozenset(
            s.name for s in run.spans[: span.index] if s.role != "foreign" and not s.reason
        ),
    )


def _context_of(run: Run, span: Span) -> Context:
    """The context that a span ran in. In a recording, each call of a pass has its own."""
    steps = {outer.step for outer in run.lineage(span.index)}
    recorded = (call.context for call in run.invocations if call.step in steps)
    return next(recorded, run.project.context)


def _holds_fuse_ops(run: Run, span: Span) -> bool:
    step = find(run.project.pipeline, span.step) if span.role == "step" else None
    return step is not None and any(inner.label == FUSE_OPS for _, inner in walk((step,)))
