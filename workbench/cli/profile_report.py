"""Prints a model's profile, and its comparison with another."""

from collections.abc import Iterable, Sequence

from rich.table import Table

from workbench.analysis import profile_text
from workbench.analysis.kernel_comparison import compare_kernels
from workbench.cli.terminal import console
from workbench.model.performance import ModelProfile


def print_profile(profile: ModelProfile) -> None:
    _print_table(profile_text.KERNEL_HEADINGS, profile_text.kernel_cells(profile), names=1)
    summary = (profile_text.headline, profile_text.conditions, profile_text.totals)
    lines = [*(line(profile) for line in summary), profile.check.message, *profile.notes]
    print("", *lines, sep="\n")


def print_comparison(baseline: ModelProfile, profile: ModelProfile) -> None:
    rows = map(profile_text.comparison_cells, compare_kernels(baseline, profile))
    print()
    _print_table(profile_text.COMPARISON_HEADINGS, rows, names=2)
    print("", profile_text.comparison_headline(baseline, profile), sep="\n")


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], names: int) -> None:
    """The first `names` columns wrap, so that no figure is cut short."""
    table = Table(box=None, collapse_padding=True, pad_edge=False)
    for heading in headings[:names]:
        table.add_column(heading, overflow="fold", max_width=64)
    for heading in headings[names:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for cells in rows:
        table.add_row(*cells)
    console().print(table)
