"""Projects that do what a script's own calls of `tvm.compile` do."""

from msgspec.structs import replace

from workbench.model.ir import InputSummary, ScriptCompile
from workbench.model.pipeline import anonymous, renewed
from workbench.model.presets import with_preset
from workbench.model.project import Context, Project


def with_compile(project: Project, call: ScriptCompile) -> Project:
    """The project with the pipeline and the context of a script's compile."""
    context = replace(call.context, threads=project.context.threads)
    project = replace(project, context=context, pipeline=renewed(call.pipeline), preset=None)
    return with_preset(project, call.preset, project.pipeline) if call.preset else project


def other_compiles(project: Project, loaded: InputSummary) -> dict[int, Project]:
    """A project for each further compile of the script, by its number from 1.

    Whatever the project has of its own, in place of what its compile gave, holds for these too.
    If it picks a module, only the compiles of that one count.
    """
    own, source = loaded.own_compile, project.input
    if own is None or source is None:
        return {}
    context = project.context
    changed = {
        name: getattr(context, name)
        for name in Context.__struct_fields__
        if getattr(context, name) != getattr(own.context, name)
    }
    follows = anonymous(project.pipeline) == anonymous(own.pipeline) or (
        own.preset is not None and project.preset is not None and project.preset.name == own.preset
    )
    projects: dict[int, Project] = {}
    seen = [(own.module, anonymous(project.pipeline), project.context)]
    for number, call in enumerate(loaded.compiles, 1):
        if call is own or source.module not in (None, call.module):
            continue
        other = with_compile(project, call) if follows else project
        other = replace(
            other,
            input=source if call.module == own.module else replace(source, module=call.module),
            context=replace(call.context, **changed),
        )
        if call.module != own.module:
            # The user's arrays are for the module that was taken.
            other = replace(other, checks=replace(other.checks, arrays=None))
        if (key := (call.module, anonymous(other.pipeline), other.context)) not in seen:
            seen.append(key)
            projects[number] = other
    return projects
