"""Runs a project's pipeline with a recorder, from the start or from a step already reached."""

from collections.abc import Callable
from itertools import takewhile

from msgspec.structs import replace

from workbench.compilers import signatures
from workbench.compilers.instruments import BUILT_IN
from workbench.compilers.interface import Compiler, explain
from workbench.compilers.plan import plan
from workbench.compilers.recorder import Listener, Recorder, Recording
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, Sequential, anonymous
from workbench.model.project import Project
from workbench.protocol.runs import Ending


def execute(
    compiler: Compiler,
    project: Project,
    recording: Recording,
    listener: Listener,
    ready: Callable[[], None] = lambda: None,
) -> Ending:
    """Run the top-level steps that `recording` does not hold yet, and add them to it.

    Whatever is wrong with the project raises UserError before `ready` is called. From then on,
    failures are the pipeline's, and are returned.
    """
    done = sum(span.role == "step" and not span.depth for span in recording.spans)
    root, expected = plan(compiler, Sequential(steps=project.pipeline[done:]), project.context)
    recorder = Recorder(compiler, recording, expected, listener)
    instruments = [
        (call.label, _instrument(call, project, recorder))
        for call in project.instruments
        if call.enabled
    ]
    run = compiler.runner(project.context, recorder.hooks(instruments), recorder.guard)
    ready()
    recorder.start_clock()
    try:
        run(root, compiler.clone(recording.modules[-1]))
    except (Exception, SystemExit) as error:
        if recorder.halted:
            return Ending("cancelled", recorder.fail("Stopped on request."))
        exhausted = isinstance(error, MemoryError) or "std::bad_alloc" in str(error)
        return Ending("out-of-memory" if exhausted else "error", recorder.fail(explain(error)))
    return Ending("ok")


def reusable(earlier: Project, recording: Recording, project: Project) -> Recording | None:
    """The start of an earlier run of the same files that running `project` would only repeat."""
    if (
        (earlier.input, earlier.context) != (project.input, project.context)
        or anonymous(earlier.instruments) != anonymous(project.instruments)
        or not all(
            getattr(BUILT_IN.get(call.id), "resumable", False)
            for call in project.instruments
            if call.enabled
        )
    ):
        return None
    pairs = zip(earlier.pipeline, project.pipeline, strict=False)
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    top = (span for span in recording.spans if span.role == "step" and not span.depth)
    steps = [span for span in top if span.outcome not in ("running", "failed")]
    if not (steps := steps[:shared]):
        return None
    last = steps[-1]
    assert last.after is not None and last.end is not None
    later = (s.index for s in recording.spans[last.index + 1 :] if not s.depth)
    count = next(later, len(recording.spans))
    return Recording(
        recording.modules[: last.after + 1],
        [replace(span, reused=True) for span in recording.spans[:count]],
        [sample for sample in recording.samples if sample.time <= last.end],
        [w for w in recording.warnings if w.span is not None and w.span < count],
    )


def _instrument(call: Call, project: Project, recorder: Recorder) -> object:
    compiler = recorder.compiler
    factory = BUILT_IN[compiler.describe().find_instrument(call.id).id]
    try:
        values = {k: compiler.evaluate(v, project.context) for k, v in call.arguments.items()}
        return signatures.call(factory, values, recorder)
    except Exception as error:
        raise UserError(f"The instrument {call.label} cannot be made. {explain(error)}") from None
