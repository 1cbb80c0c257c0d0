"""One step as a test in the style of TVM's own: a module Before, and the module Expected."""

from typing import Any

from workbench.compilers.export.arrays import ArrayWriter
from workbench.compilers.export.plugins import PluginForm
from workbench.compilers.export.pruning import without_unused_code
from workbench.compilers.tvm.export import readable_modules, script
from workbench.model.catalogue import Catalogue
from workbench.model.project import Project
from workbench.model.scripts import STEP_TEST_MARK, pytest_name


def write(
    project: Project, catalogue: Catalogue, before: Any, after: Any, arrays: ArrayWriter
) -> str:
    """Write the test. The step must be the only one in `project`."""
    modules = [
        readable_modules.module_source(module, name, arrays).text
        for name, module in (("Before", before), ("Expected", after))
    ]
    load = "\n\n".join([readable_modules.IMPORTS, arrays.definitions(), *modules])
    name = pytest_name(project.pipeline[-1].label)
    code = (
        "import numpy as np\n"
        f"{script.definitions(project, catalogue, load, PluginForm(in_place=True))}\n\n"
        f"def {name}():\n"
        "    After = run(Before)\n"
        "    tvm.ir.assert_structural_equal(After, Expected, map_free_vars=True)\n"
    )
    return f"{STEP_TEST_MARK}\n\n{without_unused_code(code, needed=[name])}"
