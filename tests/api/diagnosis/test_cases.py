"""Real faults of stock passes, and stock pipelines that have none."""

from importlib.util import find_spec

import pytest
from msgspec.structs import replace

from tests import faults, models
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Input, Limits, Project
from workbench.protocol.runs import DescribeCompiler, ExpandPreset
from workbench.storage import places, project_file
from workbench.storage.compiler_choice import compiler_of

EXAMPLES = sorted((places.resources() / "examples").glob("*/*.pwb"))


def project_for(name, catalogue):
    module, case = faults.case(name)
    pipeline = parse_pipeline(", ".join(case["passes"]), catalogue)
    limits = Limits(2 if case["kind"] == "timeout" else None, 3000)
    return Project(Input(str(module)), pipeline, limits=limits), case


@pytest.mark.parametrize("name", faults.CASES)
def test_a_case_gets_its_kind_its_culprit_and_a_proven_reproducer(name, diagnose, catalogue):
    project, case = project_for(name, catalogue)
    found = diagnose(project, reproducer=True)
    assert (found.kind, found.culprit.id) == (case["kind"], case["culprit"])
    assert found.run.step_path(found.culprit) == (case["passes"].index(case["culprit"]),)
    assert found.minimal.pipeline[-1].id == case["culprit"]
    assert found.reproducer, found.notes
    assert "[exit status 0]" not in found.reproducer.output
    assert "workbench" not in found.reproducer.text


def test_tvm_agrees_that_every_pass_of_a_minimal_pipeline_is_needed(diagnose, catalogue):
    import tvm
    from tvm import relax

    project, _ = project_for("illformed-plan-memory-if", catalogue)
    found = diagnose(project)
    names = [step.label for step in found.minimal.pipeline]

    def complaint(names):
        module = tvm.script.from_source(faults.case("illformed-plan-memory-if")[0].read_text())
        passes = [getattr(relax.transform, name)() for name in names]
        try:
            relax.analysis.well_formed(tvm.transform.Sequential(passes)(module))
        except Exception as error:
            return str(error)
        return ""

    assert len(names) > 1 and "is not defined" in complaint(names)
    for name in names:
        assert "is not defined" not in complaint([other for other in names if other != name])
    text = found.run.archive.snapshot(found.culprit.after)[found.place.function].text
    assert "alloc_tensor(storage," in text.splitlines()[found.place.line - 1]
    assert "else:" in "".join(text.splitlines()[: found.place.line])


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
def test_a_shipped_example_has_no_fault(file, diagnose):
    project = project_file.load(file)
    if compiler_of(project) == "torchscript" and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    found = diagnose(project)
    # The input, the result and, where the compiler generates code, the build that ships.
    builds = 2 if compiler_of(project) == "torchscript" else 3
    assert (found.kind, found.builds) == ("none", builds), found.message


@pytest.mark.parametrize(
    ("example", "preset", "target"),
    [("mlp", "build", "llvm"), ("mlp", "default", "cuda"), ("cuda-kernel", "default", "llvm")],
)
def test_a_stock_pipeline_has_no_fault(example, preset, target, diagnose, worker):
    project = project_file.load(next(file for file in EXAMPLES if file.stem == example))
    project = replace(project, context=replace(project.context, target=target))
    project = replace(project, pipeline=worker.submit(ExpandPreset(project, preset)).result())
    found = diagnose(project)
    assert found.kind == "none", found.message


def test_an_error_that_comes_back_as_a_crash_is_a_crash(diagnose, worker, tmp_path):
    plugin = tmp_path / "stray.py"
    plugin.write_text(
        "import os, pathlib, tvm\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def Stray(mod, context):\n"
        "    seen = pathlib.Path(__file__).with_suffix('.seen')\n"
        "    if seen.exists():\n"
        "        os.abort()\n"
        "    seen.touch()\n"
        "    raise ValueError('read some other object')\n"
    )
    project = Project(models.written(tmp_path, models.MLP), plugins=(str(plugin),))
    catalogue = worker.submit(DescribeCompiler(project)).result()
    found = diagnose(replace(project, pipeline=parse_pipeline("Normalize, Stray", catalogue)))
    assert (found.kind, [step.label for step in found.minimal.pipeline]) == ("crash", ["Stray"])
    assert "read some other object" in found.notes[0]
