"""Ways to make an IRModule smaller, one in each file, as in llvm-reduce.

A reduction lists the edits that it could make to a module, the largest first. It knows nothing of
the fault: the driver in `api` tries each edit, and keeps it if the fault stays.
"""

from workbench.compilers.abilities.reducing import ModuleReduction
from workbench.compilers.tvm.reductions import (
    attributes,
    branches,
    buffers,
    bypass,
    callees,
    constants,
    dataflow,
    functions,
    loops,
    seeding,
    shapes,
    statements,
)

REDUCTIONS = (
    ModuleReduction("dropping functions", functions.edits),
    ModuleReduction("cutting the dataflow", dataflow.edits),
    ModuleReduction("dropping attributes", attributes.edits),
    ModuleReduction("turning weights into parameters", constants.edits),
    ModuleReduction("taking one branch", branches.edits),
    ModuleReduction("bypassing ops", bypass.edits),
    ModuleReduction("taking a callee alone", callees.edits),
    ModuleReduction("turning buffers into parameters", buffers.edits),
    ModuleReduction("dropping statements", statements.edits),
    ModuleReduction("shrinking shapes", shapes.edits, changes_sizes=True),
    ModuleReduction("shrinking loops", loops.edits, changes_sizes=True),
    ModuleReduction("swapping weights for seeded values", seeding.edits),
)
