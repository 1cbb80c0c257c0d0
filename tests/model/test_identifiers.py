import keyword
import random

from workbench.model.identifiers import find_identifier, identifiers


def test_any_names_get_distinct_identifiers_that_can_be_found_again():
    rng = random.Random(0)
    pieces = ["a", "b", "_", ".", "-", "/", "2", "é", " ", "in", "input_", "lambda", "\n"]
    for _ in range(500):
        names = {"".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(12)}
        made = identifiers(names)
        assert len(set(made.values())) == len(names)
        for name, new in made.items():
            assert new.isascii() and new.isidentifier() and not keyword.iskeyword(new)
            assert find_identifier(name, set(made.values())) == new


def test_usual_names_are_as_tvm_makes_them():
    made = identifiers(["x", "input.1", "0", "in"])
    assert list(made.values()) == ["x", "input_1", "input_0", "in_"]
    assert find_identifier("y", made.values()) is None
