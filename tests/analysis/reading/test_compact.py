import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.analysis.diff.functions import diff_function
from workbench.analysis.diff.rows import DiffRows
from workbench.analysis.reading.compact import CompactDiff, CompactForm
from workbench.analysis.reading.names import shortened
from workbench.model.ir import Constant, Function

WEIGHT = 'metadata["ir.GenericConst"][0]'


def script(line, digest="a"):
    constants = (Constant(digest, "float16[8, 4]", 64, WEIGHT),)
    return Function("tvmscript", f"def main(A: T, i: T):\n    {line}", constants)


FORM = CompactForm(script(""))
SHORT = {
    "T.grid(T.int64(64), n - T.int64(-1))": "T.grid(64, n - -1)",
    'x: R.Tensor((1, 64), dtype="float32")': "x: f32[1, 64]",
    'R.Tensor(("n", m * (k + 1)), dtype="bfloat16")': 'bf16["n", m * (k + 1)]',
    'R.Tuple(R.Tensor((), dtype="bool"), R.Tensor((3,), dtype="uint8"))': "R.Tuple(bool[], u8[3])",
    'T.Buffer((T.int64(4),), "int32", scope="shared")': 'i32[4, scope="shared"]',
    'T.Buffer((), "int64", align=8)': "i64[align=8]",
    "T.Buffer((4, 4))": "f32[4, 4]",
    f"R.add(x, {WEIGHT})": "R.add(x, const0:f16[8, 4])",
    "  T.reads(A[B[i], T.int64(0):T.int64(4)], C[()])": "  T.reads(A[…], C[…])",
}
UNTOUCHED = [
    'R.str("T.int64(3), R.Tensor((1,), dtype=\\"float32\\")")',
    "myT.int64(3) + a.T.int64(3) + T.int64(n) + T.int64() + T.int32(3) + T.float32(0.0)",
    'R.Tensor((1, 2)), R.Tensor(dtype="float32", ndim=2)',
    'metadata["ir.GenericConst"][7]  # T.int64(3)',
]


@pytest.mark.parametrize(
    ("exact", "short"), [*SHORT.items(), *((line, line) for line in UNTOUCHED)]
)
def test_the_short_forms(exact, short):
    assert FORM.line(exact).text == short


def test_another_dialect_is_left_alone():
    assert CompactForm(Function("other", "")).line("T.int64(1)").text == "T.int64(1)"


@pytest.mark.parametrize(
    ("exact", "short"),
    [
        ("%w : Float(4, 3, strides=[3, 1], requires_grad=0, device=cpu) =", "%w : f32[4, 3] ="),
        ("%n : Long(requires_grad=0, device=cpu)", "%n : i64[]"),
        ("%w : Float(4, 3, strides=[1, 4], requires_grad=0, device=cpu)", None),
        ("%w : Float(4, strides=[1], requires_grad=1, device=cpu)", None),
        ('value="Long(requires_grad=0, device=cpu)"', None),
    ],
)
def test_a_torchscript_type_is_short_if_nothing_about_it_is_unusual(exact, short):
    assert CompactForm(Function("torchscript", "")).line(exact).text == (short or exact)


@given(st.lists(st.sampled_from([*SHORT, *UNTOUCHED, "(", '"', "R.Tensor((", "é"])), st.data())
def test_a_selection_maps_to_exact_text_that_covers_it(parts, data):
    exact = " ".join(parts)
    line = FORM.line(exact)
    assert line.exact(0, len(line.text)) == (0, len(exact))
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(line.text))] * 2)))
    first, last = line.shown(*line.exact(start, end))
    assert start == end or (first <= start and end <= last)


@pytest.mark.parametrize(
    ("picked", "copied"),
    [("64", "T.int64(64)"), ("f3", 'T.Buffer((n,), "float32")'), (" + ", " + ")],
)
def test_part_of_an_abbreviation_gives_all_of_it(picked, copied):
    exact = 'T.Buffer((n,), "float32"), T.int64(1) + T.int64(64)'
    line = FORM.line(exact)
    start = line.text.index(picked)
    assert exact[slice(*line.exact(start, start + len(picked)))] == copied


def shown(old, new, needle=""):
    """Each side of the last row, with its marks in guillemets."""
    diff_rows = DiffRows(diff_function("main", old, new))
    texts = []
    for cell in CompactDiff(diff_rows).cells(diff_rows.rows(folded=False)[-1], needle):
        text = cell.text
        for start, end in reversed(cell.marks):
            text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
        texts.append(text.strip())
    return texts


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("A[T.int64(1)] = i", "A[T.int64(2)] = i", ["A[«1»] = i", "A[«2»] = i"]),
        ("A[i] = f(i, 4)", "A[i] = f(i, T.int64(4))", ["f(i, 4)", "«T.int64(»4"]),
        ("A[i] = f(i, 4)", "A[i] = f(i, T.int64(8))", ["4", "int64"]),
        ("g(1, T.int64(1))", "f(T.int64(1), 1)", ["int64", "int64"]),
        ("T.reads(A[i, 0])", "T.reads(A[i, T.int64(0):T.int64(4)])", ["A[i, 0]", "4"]),
        ("T.reads(A[i, i])", "T.reads(A[i, 0])", ["A[i, «i»]", "A[i, «0»]"]),
        ('T.Buffer((4, 8), "int8")', 'T.Buffer((4, 9), "int8")', ["i8[4, «8»]", "i8[4, «9»]"]),
        ('f(T.Buffer((4,), "int8"))', 'f(T.Buffer((4,), "int16"))', ["«i8[»4]", "«i16[»4]"]),
        ('T.Buffer((4,), "int8")', 'T.Buffer((T.int64(4),), "int8")', ["i8[4]", "int64"]),
        ('f(T.Buffer((4,), "int8"))', 'g(R.Tensor((4,), "int8"))', ["Buffer", "Tensor"]),
    ],
)
def test_a_change_is_never_hidden(old, new, expected):
    for text, part in zip(shown(script(old), script(new)), expected, strict=True):
        assert part in text


def test_a_function_that_became_a_prim_func_stays_compact():
    old = Function(
        "tvmscript", 'n = TypeVar("n")\n@R.function\ndef f(x: R.Tensor((4,), dtype="int8")):'
    )
    new = Function("tvmscript", '@T.prim_func\ndef f(x: T.Buffer((T.int64(4),), "int8"), y: T):')
    assert all("i8[" in text and "int64" not in text for text in shown(old, new))


def test_a_constant_with_other_values_is_marked():
    line = f"return {WEIGHT}"
    assert shown(script(line), script(line, "b")) == ["return «const0:f16[8, 4]»"] * 2


def test_a_row_is_exact_where_a_match_would_be_hidden():
    function = script("A[i] = T.int64(1)")
    assert shown(function, function, "a[I]") == ["A[i] = 1"] * 2
    assert shown(function, function, "INT64") == ["A[i] = T.int64(1)"] * 2


@pytest.mark.parametrize("room", [12, 16, 24])
def test_shortened_names_can_be_told_apart(room):
    ends = ["add_relu", "add1_relu", "add_relu1", "add_add_relu"]
    names = [f"fused_conv2d_batch_norm_{end}_reshape_transpose_cast" for end in ends]
    short = [shortened(name, names, lambda text: len(text) <= room) for name in names]
    assert len(set(short)) == len(names) and max(map(len, short)) <= room
