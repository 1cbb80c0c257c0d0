import math

from hypothesis import given
from hypothesis import strategies as st

from workbench.analysis.diagnosis.bisection import boundary, minimal


def test_a_wrong_stage_is_found_in_logarithmically_many_questions():
    for count in range(1, 70):
        for first_wrong in range(1, count + 1):
            asked = []

            def is_right(stage, asked=asked, first_wrong=first_wrong):
                asked.append(stage)
                return stage < first_wrong

            assert boundary(count, is_right) == (first_wrong - 1, first_wrong)
            assert len(asked) <= 1 + math.ceil(math.log2(count))


def test_a_right_pipeline_costs_one_question():
    asked = []
    assert boundary(30, lambda stage: not asked.append(stage)) == (30, None)
    assert asked == [30]


@given(st.integers(0, 30), st.integers(1, 32), st.sets(st.integers(1, 30)))
def test_stages_that_cannot_be_judged_are_neither_right_nor_wrong(count, first_wrong, unknown):
    asked = []

    def is_right(stage):
        asked.append(stage)
        return None if stage in unknown else stage < first_wrong

    known = [stage for stage in range(count + 1) if stage not in unknown]
    assert boundary(count, is_right) == (
        max(stage for stage in known if stage < first_wrong),
        next((stage for stage in known if stage >= first_wrong), None),
    )
    assert len(asked) == len(set(asked))


@given(st.integers(0, 12), st.sets(st.frozensets(st.integers(0, 11))), st.sets(st.integers(0, 11)))
def test_no_single_item_can_be_taken_from_a_minimal_list(count, exceptions, needed):
    items = list(range(count))

    def holds(kept):
        return kept == items or (needed <= set(kept)) != (frozenset(kept) in exceptions)

    kept = minimal(items, holds)
    assert holds(kept)
    assert not any(holds([other for other in kept if other != item]) for item in kept)


def test_few_needed_items_among_many_take_few_trials():
    trials = []
    assert minimal(range(1000), lambda kept: trials.append(1) or {7, 900} <= set(kept)) == [7, 900]
    assert len(trials) < 60
