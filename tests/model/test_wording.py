import pytest

from workbench.model import wording


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.5, "+500 ms"), (-2e-5, "−20 µs"), (-1e-12, ""), (0.0, "")]
)
def test_a_change_has_a_sign_unless_it_rounds_to_none(seconds, text):
    assert wording.signed(seconds, wording.duration) == text
