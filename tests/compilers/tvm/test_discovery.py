import importlib

import pytest
import tvm
from tvm.ir.transform import Pass, PassContext

from workbench.compilers.tvm.compiler import Tvm
from workbench.model.pipeline_text import missing_arguments, new_call
from workbench.model.project import Context

pytestmark = pytest.mark.filterwarnings("ignore:.*has been renamed")


@pytest.mark.parametrize("module", ["relax.transform", "tirx.transform", "s_tir.transform"])
def test_every_factory_that_takes_no_arguments_is_listed_with_its_info(module, catalogue):
    expected = {}
    for name, member in vars(importlib.import_module(f"tvm.{module}")).items():
        try:
            made = member() if name[0].isupper() else None
        except Exception:
            continue
        if isinstance(made, Pass):
            expected[f"{module}.{name}"] = (made.info.name, made.info.opt_level)
    listed = {entry.id: (entry.name, entry.opt_level) for entry in catalogue.passes}
    assert len(expected) > 20
    assert {entry_id: listed.get(entry_id) for entry_id in expected} == expected


def test_every_usable_entry_builds_a_pass_as_it_is_dragged_in(catalogue):
    compiler, unfinished = Tvm(), []
    for entry in catalogue.passes:
        if entry.unavailable:
            continue
        call = new_call(entry)
        if missing_arguments(call, entry):
            unfinished.append(entry.label)
        else:
            assert compiler.build(call, Context()).info[:2] == (entry.name, entry.opt_level)
    assert len(unfinished) < 10, unfinished


def test_dispatch_dlight_and_printing_are_listed_and_base_classes_are_not(catalogue):
    labels = {entry.label for entry in catalogue.passes}
    assert {"DispatchSortScan", "ApplyDefaultSchedule", "PrintIR"} <= labels
    assert not labels & {"FunctionPass", "PrimFuncPass", "FusionPattern", "HoistedConditionals"}
    assert {"target", "gpu.Matmul", "cpu.GEMV"} <= set(catalogue.values)


def test_an_entry_has_its_documentation_and_typed_parameters(catalogue):
    entry = catalogue.find_pass("FuseOps")
    [level] = entry.parameters
    assert (level.name, level.kind, level.default) == ("fuse_opt_level", "int", "-1")
    assert level.doc and "groups bindings" in entry.summary


def test_a_pass_that_needs_a_function_says_so(catalogue):
    assert "fcond (Callable) has no literal form" in catalogue.find_pass("Filter").unavailable


def test_every_config_option_is_listed_with_a_type(catalogue):
    options = {option.key: option for option in catalogue.options}
    assert options.keys() == set(PassContext.list_configs())
    assert options["tirx.disable_vectorize"].kind == "bool"
    assert ("auto_max_step", "int") in [(f.name, f.kind) for f in options["tirx.UnrollLoop"].fields]


def test_versions_and_targets(catalogue):
    assert catalogue.versions["TVM"] == tvm.__version__
    assert catalogue.targets[:3] == ("llvm", "native", "cuda")
