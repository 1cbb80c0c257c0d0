import random

import pytest

from workbench.model.redaction import holds_array, without_arrays, without_folders


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/jo/work/build.py", line 3', 'File "build.py", line 3'),
        ("Cannot read /home/Jo Doe/my models/a.onnx: gone", "Cannot read a.onnx: gone"),
        ("/home/o'neil/été/a.py and src/b.py", "a.py and src/b.py"),
        ("['/x/a.py', '/x/b.py'] /x/c.py,/x/d.py", "['a.py', 'b.py'] c.py,d.py"),
        (r"at C:\Users\Jo Doe\a.py:3", "at a.py:3"),
        (r"path('C:\\Users\\jo\\a.py')", "path('a.py')"),
        (r"\\server\share\a.py ~/work/b.py file:///home/jo/c.py", "a.py b.py c.py"),
        ("-I/home/jo/include --out=/home/jo/a.so", "-Iinclude --out=a.so"),
    ],
)
def test_a_path_is_cut_to_its_last_name(text, expected):
    assert without_folders(text) == expected


@pytest.mark.parametrize(
    "text", ["a / b / c", "i // 4 // 2", "(a)/b/c", "https://tvm.apache.org/docs/x", "and/or 1/2/3"]
)
def test_what_is_no_absolute_path_stays(text):
    assert without_folders(text) == text


def test_a_known_path_goes_whatever_its_folders_are_called():
    choose = random.Random(0).choice
    names = ["a b", "v1.10 final", "x, y", 'q"', "été", "a: b", "(old)", "one two 3 4 5 six"]
    for _ in range(200):
        path = f"/{choose(names)}/{choose(names)}/m.py"
        assert without_folders(f"Cannot read {path}: gone", [path]) == "Cannot read m.py: gone"


def test_printed_arrays_are_taken_out_of_a_message_and_shapes_stay():
    message = "bad [[ 1.5e+03 -2. ]\n [ nan 4. ]], array([7, 8], dtype=int8), shape [2, 2] at [0]"
    assert without_arrays(message) == "bad [...], array([...], dtype=int8), shape [2, 2] at [0]"


def test_an_array_is_a_list_with_floats():
    assert holds_array("{'w': [[-1.5, 2]]}")
    assert not any(map(holds_array, ["[1, 2]", "0.5", "{'n': 0.5}", "['a']"]))
