"""Reading a run in a test."""

from pathlib import Path

UNRULY = [Path(__file__).parent / "data" / "unruly.py"]
"""A plugin list for passes and instruments that misbehave on purpose."""


def steps(run):
    """`Label outcome` for each step, with the reason in place of `skipped`."""
    own = (span for span in run.spans if span.role in ("step", "required"))
    return [f"{span.label} {span.reason or span.outcome}" for span in own]


def log(run):
    return "".join(remark.text for remark in run.log)
