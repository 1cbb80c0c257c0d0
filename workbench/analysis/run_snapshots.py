"""The passes and snapshots of a run, in a form that can be sent to an AnalysisProcess."""

from msgspec import Struct

from workbench.model.ir import Function, Listing, PackedFunction
from workbench.model.run import Run, Span


class RunSnapshots(Struct, frozen=True):
    """The passes and snapshots of a run, in a form that can be sent to an AnalysisProcess.

    `spans` leaves out the passes on other modules, and `listings` what is not printed.
    """

    spans: list[Span]
    steps: list[Span]
    final: int
    listings: dict[int, Listing]
    functions: dict[str, bytes]

    @classmethod
    def of(cls, run: Run) -> "RunSnapshots":
        archive = run.archive
        listings = {n: archive.listings[n] for n in snapshots_of(run) if n in archive.listings}
        digests = {digest for listing in listings.values() for digest in listing.values()}
        return cls(
            [span for span in run.spans if span.role != "foreign"],
            run.leaves(),
            run.final,
            listings,
            {digest: archive.functions[digest] for digest in digests},
        )

    def label(self, span: Span) -> str:
        """A pass that another ran is named with the step that it was part of."""
        host = next((step for step in reversed(self.steps) if step.index < span.index), None)
        return f"{span.label} in {host.label}" if host and span.role == "inner" else span.label

    def function(self, digest: str) -> Function:
        return PackedFunction(digest, self.functions[digest]).unpacked()


def snapshots_of(run: Run) -> list[int]:
    """Those that a RunSnapshots is made of."""
    return sorted({0, *run.own_snapshots()}) if run.snapshots else []
