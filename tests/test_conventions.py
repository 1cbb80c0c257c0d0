"""The naming rules of the source: unique class names, and docstrings that say what a class is."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

import workbench

PACKAGE = Path(workbench.__file__).parent
BACK_ENDS = ("compilers/torchscript/", "compilers/tvm/")


@pytest.fixture(scope="module")
def classes():
    return [
        (path.relative_to(PACKAGE).as_posix(), node)
        for path in sorted(PACKAGE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    ]


def is_one_for_each_back_end(files):
    return len(files) == len(BACK_ENDS) and all(map(str.startswith, files, BACK_ENDS))


def test_no_class_name_stands_in_two_modules(classes):
    files_by_name = defaultdict(list)
    for file, node in classes:
        files_by_name[node.name].append(file)
    assert "Project" in files_by_name
    repeated = {
        name: files
        for name, files in files_by_name.items()
        if len(set(files)) > 1 and not is_one_for_each_back_end(files)
    }
    assert repeated == {}


def test_every_class_has_a_docstring_that_first_says_what_it_is(classes):
    unexplained = [
        f"{file}: {node.name}"
        for file, node in classes
        if not (ast.get_docstring(node) or "").startswith(("A ", "An ", "The ", "One "))
    ]
    assert unexplained == []


def test_the_state_of_the_window_imports_no_qt_widget():
    """import-linter sees PySide6 only as a whole."""
    files = list((PACKAGE / "gui" / "state").rglob("*.py"))
    assert files and not [path for path in files if b"QtWidgets" in path.read_bytes()]
