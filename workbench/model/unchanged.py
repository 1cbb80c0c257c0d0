"""Why a pass changed nothing, where its level or a missing earlier pass explains that."""

from typing import NamedTuple

from workbench.model import wording
from workbench.model.fuse_ops import FUSE_OPS, settings_of
from workbench.model.run import Run, Span

_LEGALIZE = ("LegalizeOps",)
_BY_PATTERN = ("FuseOpsByPattern",)
_NEEDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "AnnotateTIROpPattern": (_LEGALIZE,),
    FUSE_OPS: (_LEGALIZE, ("AnnotateTIROpPattern",)),
    "FuseTIR": ((FUSE_OPS, *_BY_PATTERN),),
    "RewriteDataflowReshape": (_LEGALIZE,),
    "CallTIRRewrite": (_LEGALIZE,),
    "StaticPlanBlockMemory": (("CallTIRRewrite",),),
    "LowerAllocTensor": (("CallTIRRewrite",),),
    "MergeCompositeFunctions": (_BY_PATTERN,),
    "RunCodegen": (_BY_PATTERN,),
}
"""By pass name, the passes that make its input, in order. One of each tuple is enough. TVM's own
`required` lists are empty."""


class UnchangedCause(NamedTuple):
    """The cause of a pass's changing nothing. As a string it is a clause that says "because".

    It is not certain if the input may have come with the earlier pass's work done.
    """

    fact: str
    is_certain: bool

    def __str__(self) -> str:
        return f"because {self.fact}" if self.is_certain else f"probably because {self.fact}"


def why_unchanged(run: Run, span: Span) -> UnchangedCause | None:
    if span.outcome != "unchanged" or span.role == "foreign" or span.name not in _NEEDS:
        return None
    if span.name == FUSE_OPS and (settings := settings_of(run, span)).level == 0:
        return UnchangedCause(f"{settings.level_name} is 0", is_certain=True)
    earlier = [s for s in run.spans[: span.index] if s.role != "foreign"]
    if any(s.name == span.name and s.outcome == "changed" for s in earlier):
        return None
    previous: Span | None = None
    for names in _NEEDS[span.name]:
        reached = [s for s in earlier if s.name in names]
        ran = [s for s in reached if not s.reason]
        changed = [s for s in ran if s.outcome == "changed"]
        if not reached:
            cause = f"{names[0]} did not run before it"
        elif not ran:
            cause = f"{reached[-1].name} was {wording.outcome(reached[-1])}"
        elif previous and ran[-1].index < previous.index:
            cause = f"{ran[-1].name} ran before {previous.name}"
        elif span.name == "FuseTIR" and not changed:
            return UnchangedCause(f"{ran[-1].name} fused nothing", is_certain=True)
        else:
            previous = changed[0] if changed else None
            continue
        if not _has_kernels_already(names, earlier):
            return UnchangedCause(cause, is_certain=False)
    return None


def explained_outcome(run: Run, span: Span) -> str:
    """As `wording.outcome`, with the cause of no change."""
    cause = why_unchanged(run, span)
    return f"{wording.outcome(span)}, {cause}" if cause else wording.outcome(span)


def _has_kernels_already(missing: tuple[str, ...], earlier: list[Span]) -> bool:
    """Whether AnnotateTIROpPattern found kernels, in which case a missing LegalizeOps is not the
    cause.
    """
    return missing == _LEGALIZE and any(
        s.name == "AnnotateTIROpPattern" and s.outcome == "changed" for s in earlier
    )
