"""A pipeline's steps and context as the Python of an exported script, for any compiler."""

import textwrap
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from workbench.compilers.export.plugins import reference
from workbench.compilers.running.instruments import BUILT_IN
from workbench.model import expressions
from workbench.model.catalogue import SKIP_MATCHING, Catalogue, CatalogueEntry
from workbench.model.gating import forecast, info_of
from workbench.model.pipeline import Call, SequentialStep, Step, Steps
from workbench.model.pipeline_text import format_arguments, sequential_keywords
from workbench.model.project import Project

Speller = Callable[[Call, CatalogueEntry, Catalogue], str]


def pipeline(project: Project, catalogue: Catalogue, group: str, spell: Speller) -> str:
    """An expression. `group` is the compiler's Sequential, and `spell` writes one pass."""
    verdicts = forecast(project, catalogue)

    def sequential(step: SequentialStep) -> str:
        lines: list[str] = []
        for child in step.steps:
            vetoed = isinstance(child, Call) and verdicts[child.uid].reason == "instrument"
            if not child.enabled or vetoed:
                lines.append(f"# {child.label!r} is {'skipped' if vetoed else 'switched off'}")
                if vetoed and (required := info_of(child, catalogue).required):
                    lines.append(f"{group}(required={list(required)!r}),")
            elif isinstance(child, SequentialStep):
                lines.append(f"{sequential(child)},")
            else:
                lines.append(f"{spell(child, catalogue.find_pass(child.id), catalogue)},")
        named = replace(step, required=tuple(catalogue.pass_named(n).name for n in step.required))
        closing = ", ".join(["]", *sequential_keywords(named)])
        indented = (textwrap.indent(line, "    ") for line in lines)
        return "\n".join([f"{group}([", *indented, f"{closing})"])

    return sequential(SequentialStep(steps=project.pipeline))


def skip_patterns(project: Project, catalogue: Catalogue) -> list[str]:
    """An expression for each SkipMatching. It is the only built-in instrument that a script has."""
    return [
        plain(call.arguments["pattern"], catalogue)
        for call in project.instruments
        if call.enabled and call.id == SKIP_MATCHING and "pattern" in call.arguments
    ]


def context_keywords(project: Project, catalogue: Catalogue, skippers: list[str]) -> list[str]:
    """Those that every PassContext takes. `skippers` are the script's own instruments."""
    context = project.context
    attached = skippers + [
        named_call(call, catalogue.find_instrument(call.id), catalogue)
        for call in project.instruments
        if call.enabled and call.id not in BUILT_IN
    ]
    arguments = [f"opt_level={context.opt_level}"]
    if context.disabled:
        arguments.append(f"disabled_pass={list(context.disabled)!r}")
    if context.required:
        arguments.append(f"required_pass={list(context.required)!r}")
    if attached:
        arguments.append(f"instruments=[{', '.join(attached)}]")
    return arguments


def switched_on(steps: Steps) -> Iterator[Step]:
    """The steps that a script holds, parents first. The others need not be valid."""
    for step in steps:
        if step.enabled:
            yield step
            yield from switched_on(step.steps if isinstance(step, SequentialStep) else ())


def providers(steps: Steps, catalogue: Catalogue) -> dict[str, CatalogueEntry]:
    """The passes that the steps require, by the names that they are required under."""
    entries: dict[str, CatalogueEntry] = {}
    for step in switched_on(steps):
        if isinstance(step, SequentialStep):
            entries |= {e.name: e for e in map(catalogue.pass_named, step.required)}
        else:
            declared = catalogue.find_pass(step.id).needs
            entries |= {n: e for n in declared if (e := catalogue.provider_of(n))}
    return entries


def named_call(call: Call, entry: CatalogueEntry, catalogue: Catalogue) -> str:
    """For a pass or an instrument whose id is its name in Python, as a plugin's is."""
    if entry.is_object:
        return reference(entry.id, catalogue)
    spelled = replace(call, arguments={k: plain(v, catalogue) for k, v in call.arguments.items()})
    return f"{reference(entry.id, catalogue)}({', '.join(format_arguments(spelled, entry))})"


def plain(expression: str, catalogue: Catalogue) -> str:
    """An argument as Python source.

    Names are checked, since a project file can hold any name and the program would call it.
    """
    if (path := expressions.path_in(expression)) is not None:
        return repr(path)
    return expressions.renamed(expression, lambda n: reference(catalogue.find_value(n), catalogue))
