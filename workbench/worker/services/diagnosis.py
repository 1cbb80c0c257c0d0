"""Handlers that verify the snapshots of a run, and write reproducers and tests."""

from functools import partial

from msgspec.structs import replace

from workbench.compilers.abilities.reproducing import Reproducing, ScriptNeeds
from workbench.compilers.checks import reproducer
from workbench.compilers.export.arrays import ArrayWriter
from workbench.compilers.export.inline_plugins import with_plugin_inlined
from workbench.compilers.export.plugins import PluginForm, names_used_by
from workbench.model.stored_module import Digest
from workbench.protocol import diagnosis
from workbench.storage.content_store import ContentStore
from workbench.worker.job_scope import JobScope
from workbench.worker.session import WorkerSession, handle


@handle.register
def _verify(
    request: diagnosis.Verify, session: WorkerSession
) -> diagnosis.IllFormedSnapshot | None:
    compiler = session.compiler(request.run.project)
    for number in request.numbers:
        session.link.check()
        if message := compiler.verify(session.module(request.run, number)):
            return diagnosis.IllFormedSnapshot(number, message)
    return None


@handle.register
def _write_reproducer(
    request: diagnosis.WriteReproducer, session: WorkerSession
) -> diagnosis.ReproducerScript:
    scope = JobScope(session, request.workload.environment)
    project = replace(scope.project, pipeline=request.steps, instruments=request.instruments)
    sample = _failing_sample(request, scope)
    module = scope.module(request.workload.module)
    define = partial(scope.compiler.ability(Reproducing).definitions, project, module)

    def written(plugins: PluginForm) -> tuple[str, bool, ArrayWriter]:
        needs = ScriptNeeds(
            style=request.style,
            plugins=plugins,
            arrays=ArrayWriter(),
            deployable=request.deployable,
            entry=sample.entry if sample else None,
            arguments=sample.arguments if sample else (),
        )
        own = define(needs)
        text = reproducer.write(request, own, needs.arrays, sample, as_test=plugins.in_place)
        return text, own.public, needs.arrays

    test = written(PluginForm(in_place=True))[0]
    needed = names_used_by(project)
    text, public, arrays = written(
        PluginForm(needed=None if request.style.whole_plugins else needed)
    )
    if project.plugins and not request.style.whole_plugins:
        bare = written(PluginForm(left_out=True))[0]
        text = with_plugin_inlined(bare, scope.compiler.describe(), needed) or text
    public = public and not (sample and project.checks.arrays)
    return diagnosis.ReproducerScript(text, test, _stored(arrays, scope.cache.store), public)


def _failing_sample(
    request: diagnosis.WriteReproducer, scope: JobScope
) -> reproducer.FailingSample | None:
    if request.mismatch is None:
        return None
    checker, expected = scope.checker(request.workload), request.mismatch.expected
    return reproducer.FailingSample(
        entry=expected.entry,
        arguments=checker.samples.arguments(expected.entry, expected.sample),
        expected=checker.baseline_of(expected),
        tolerance=checker.tolerance,
    )


@handle.register
def _write_step_test(
    request: diagnosis.WriteStepTest, session: WorkerSession
) -> diagnosis.ReproducerScript:
    before, after = (session.module(request.run, n) for n in (request.before, request.after))
    project = replace(request.run.project, pipeline=(request.step,), instruments=())
    arrays = ArrayWriter()
    text = session.compiler(project).ability(Reproducing).step_test(project, before, after, arrays)
    return diagnosis.ReproducerScript(
        text, text, _stored(arrays, session.job_cache(request.store).store)
    )


def _stored(arrays: ArrayWriter, store: ContentStore) -> Digest | None:
    if not arrays.stored:
        return None
    draft = store.draft()
    arrays.save(draft)
    return store.link(draft)
