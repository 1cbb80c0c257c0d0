import csv
import io
import json

import pytest
from hypothesis import given

from tests import runs
from workbench.analysis import exports


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@given(runs.runs())
def test_a_trace_keeps_to_the_trace_event_format(run):
    events = json.loads(exports.chrome_trace(run), parse_constant=refuse)["traceEvents"]
    needs = {"M": {"args"}, "X": {"ts", "dur"}, "i": {"ts", "s"}, "C": {"ts", "args"}}
    for event in events:
        assert event.keys() >= {"name", "pid", "tid"} | needs[event["ph"]]
        assert all(
            type(event.get(key, 0)) is int and event.get(key, 0) >= 0 for key in ("ts", "dur")
        )
        if event["ph"] == "C":
            assert all(type(value) is float for value in event["args"].values())
    passes = [event for event in events if event["ph"] in "Xi"]
    assert [event["name"] for event in passes] == [span.label for span in run.spans]

    # Slices of one thread must nest: a reader stacks them by their times alone.
    ends = []
    for event, span in zip(passes, run.spans, strict=True):
        start, end = event["ts"], event["ts"] + event.get("dur", 0)
        assert start == pytest.approx(span.start * 1e6, abs=0.51)
        assert all(earlier <= start for earlier in ends[span.depth :])
        assert all(end <= outer for outer in ends[: span.depth])
        ends[span.depth :] = [end]


@given(runs.runs())
def test_a_table_has_each_pass_and_no_formula(run):
    rows = list(csv.DictReader(io.StringIO(exports.csv_table(run), newline="")))
    assert len(rows) == len(run.spans)
    for row, span in zip(rows, run.spans, strict=True):
        assert row["name"] in (span.name, f"'{span.name}")
        assert not any(cell.lstrip(" ").startswith(tuple("=+-@\t\r")) for cell in row.values())
    whole = sum(span.seconds for span in run.spans if not span.depth)
    assert sum(float(row["own_seconds"]) for row in rows) == pytest.approx(whole, abs=1e-4)
