"""The passes and rules of `workbench.cpu` in the catalogue, and the `fast` preset made of them."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from workbench import cpu
from workbench.compilers import slots
from workbench.compilers.tvm import contexts, discovery, presets
from workbench.compilers.tvm.provenance import spell
from workbench.cpu.kernels.rule_passes import RULE_PASSES
from workbench.model.catalogue import CPU_PREFIX, CatalogueEntry, Preset
from workbench.model.cpu_rules import FAST_PRESET
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, SequentialStep, Step, Steps
from workbench.model.project import Context

PRESET = Preset(
    FAST_PRESET, "Fast CPU code: packed weights and scheduled kernels; best with native"
)

FACTORIES: dict[str, Callable[..., Any]] = {
    CPU_PREFIX + factory.__name__: factory for factory in (*cpu.PASSES, *RULE_PASSES.values())
}
RULES: dict[str, type] = {CPU_PREFIX + rule.__name__: rule for rule in cpu.RULES}
"""The rules as values, for an argument such as that of DLight's ApplyDefaultSchedule."""


def entries() -> list[CatalogueEntry]:
    found = [_with_rule_names(discovery.entry_for(*item)) for item in FACTORIES.items()]
    return [replace(e, group="CPU rules" if e.label in RULE_PASSES else "Fast CPU") for e in found]


def _with_rule_names(entry: CatalogueEntry) -> CatalogueEntry:
    """ApplyCPURules offers the names of the rules as the items of its list."""
    if entry.label != cpu.ApplyCPURules.__name__:
        return entry
    (rules,) = entry.parameters
    names = tuple(repr(rule.__name__) for rule in cpu.RULES)
    return replace(entry, parameters=(replace(rules, choices=names),))


def expand(module: Any, context: Context) -> Steps:
    """The steps of `cpu.pipeline`. A module of PrimFuncs gets only those that work on kernels."""
    kind = contexts.target_of(context).kind.name
    if kind != "llvm":
        raise UserError(
            f"The fast preset makes code for CPUs with LLVM, and the target is {kind}. "
            "Choose the target native, or the preset default."
        )
    chosen = cpu.STEPS
    if module is not None and not presets.has_relax(module):
        chosen = tuple(s for s in chosen if s.factory in (cpu.ApplyCPURules, *cpu.KERNEL_PASSES))
    ids = {factory: name for name, factory in (discovery.factories() | FACTORIES).items()}

    def step(preset_step: cpu.PresetStep) -> Step:
        factory, arguments = preset_step
        if factory is cpu.ApplyCPURules and not arguments:
            rules = tuple(Call(CPU_PREFIX + name) for name in RULE_PASSES)
            return SequentialStep(name=factory.__name__, steps=rules)
        return Call(ids[factory], {name: spell(value) for name, value in arguments.items()})

    steps = tuple(map(step, chosen))
    return slots.around(steps, "relax.transform.FuseOps", "relax.transform.FuseTIR")


def scheduled_by(rule: str | None, function: Any, context: Context) -> tuple[Any, Any]:
    """The kernel as a rule found it, and that rule's Schedule of it, if there is a rule."""
    if rule is None:
        return function, None
    if CPU_PREFIX + rule not in RULES:
        raise UserError(f"There is no CPU rule called {rule}.")
    target = function.attrs.get("target") or contexts.target_of(context)
    try:
        with target:
            sch = RULES[CPU_PREFIX + rule]().schedule(function, target)
    except cpu.Declined as declined:
        raise UserError(f"The rule {rule} declines this kernel. {declined}") from None
    return function.without_attr(cpu.DECLINED_ATTRIBUTE).with_attr(cpu.RULE_ATTRIBUTE, rule), sch


def with_kernel_passes(module: Any) -> Any:
    """The module after the passes that follow the rules in the preset."""
    for factory in cpu.KERNEL_PASSES:
        module = factory()(module)
    return module
