"""`workbench explain-fusion`."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import typer

from workbench.api.fusion import FusionEdgeResult, explain_fusion
from workbench.cli.jobs import command_jobs
from workbench.cli.project_options import ProjectOptions, takes_project
from workbench.cli.terminal import FAILED, JsonFlag, notice, print_json
from workbench.model import wording


@takes_project
def command(options: ProjectOptions, as_json: JsonFlag = False) -> None:
    """Say for each edge between two calls whether FuseOps fused it, and if not, why."""
    with command_jobs() as jobs:
        run, edges = explain_fusion(jobs, options.resolve(jobs).project)
    notice("".join(remark.text for remark in run.log), end="")
    if as_json:
        print_json(edges or ())
    elif edges is not None:
        _print_edges(edges)
    if run.failure:
        notice(f"{wording.headline(run)}\n{run.failure.message}")
    if run.status != "ok":
        raise typer.Exit(FAILED)


def _print_edges(edges: Sequence[FusionEdgeResult]) -> None:
    for function, own in groupby(edges, lambda edge: edge.function):
        print(function)
        for edge in own:
            ends = f"{edge.producer} ({edge.producer_op}) → {edge.consumer} ({edge.consumer_op})"
            if edge.fused:
                print(f"  {ends}: fused")
            else:
                print(f"  {ends}: not fused\n      {edge.message}")
    reasons = Counter(edge.reason for edge in edges if edge.reason)
    summary = (
        f"FuseOps fused {len(edges) - reasons.total():,} of {wording.plural(len(edges), 'edge')}."
    )
    if reasons:
        summary += f" Not fused: {', '.join(f'{n:,} {code}' for code, n in reasons.most_common())}."
    print(summary)
