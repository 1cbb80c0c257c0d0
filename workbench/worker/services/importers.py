"""Handlers that check the import of an ONNX or PyTorch model against its framework."""

from functools import partial

from msgspec.structs import replace

from workbench.compilers.abilities.evaluation import Evaluation
from workbench.compilers.abilities.model_graphs import ModelGraph, Values
from workbench.compilers.checks import node_reproducer
from workbench.compilers.checks.agreement import Tolerance
from workbench.compilers.checks.importing import ImportChecker
from workbench.compilers.checks.nodes import framework_values
from workbench.compilers.interface import explain
from workbench.model.diagnosis import FrameworkNode
from workbench.model.errors import UserError
from workbench.protocol import importers
from workbench.protocol.jobs import BuildSpec
from workbench.worker.job_scope import JobScope
from workbench.worker.session import WorkerSession, handle


@handle.register
def _describe_model(
    request: importers.DescribeModel, session: WorkerSession
) -> importers.ModelSummary:
    graph = _graph(JobScope(session, request.environment))
    return importers.ModelSummary(
        nodes=tuple(FrameworkNode(node.name, node.op) for node in graph.nodes),
        is_valid=graph.is_valid(),
        open_inputs=tuple(graph.open_inputs()),
    )


@handle.register
def _try_nodes(request: importers.TryNodes, session: WorkerSession) -> importers.NodeTrial:
    scope = JobScope(session, request.environment)
    graph = _graph(scope)
    try:
        nodes = graph.imported(request.count)
    except Exception as error:
        return importers.NodeTrial("import", explain(error))
    variable = nodes.variable_of(graph.nodes[request.count - 1])
    if flaw := scope.compiler.verify(nodes.module):
        return importers.NodeTrial("verify", flaw, variable)
    if request.workload is None:
        return importers.NodeTrial(None)
    checker = scope.checker(request.workload)
    try:
        run = graph.compiled(nodes, widened=False)
    except Exception as error:
        return importers.NodeTrial("build", explain(error), variable)
    try:
        run(checker.samples.arguments(checker.entries[0], request.sample))
    except Exception as error:
        return importers.NodeTrial("run", explain(error), variable)
    return importers.NodeTrial(None)


@handle.register
def _explain_mismatch(
    request: importers.ExplainMismatch, session: WorkerSession
) -> importers.ImportFinding | None:
    checker = _import_checker(session, request.spec)
    return checker.explain(request.expected) if checker else None


@handle.register
def _check_import(
    request: importers.CheckImport, session: WorkerSession
) -> importers.ImportFinding | None:
    checker = _import_checker(session, request.spec)
    return checker.check(request.skipped) if checker else None


@handle.register
def _write_node_reproducer(
    request: importers.WriteNodeReproducer, session: WorkerSession
) -> importers.NodeScript:
    scope = JobScope(session, request.environment)
    graph = _graph(scope)
    values: Values = {}
    tolerance: Tolerance = (None, None)
    if request.workload and request.runtime:
        checker = scope.checker(request.workload)
        arguments = checker.samples.arguments(checker.entries[0], request.sample)
        # The fault may have shown against the outputs in the user's file.
        runtimes = [runtime.name for runtime in checker.runtimes()]
        if request.runtime not in runtimes:
            request = replace(request, runtime=runtimes[0])
        assert request.runtime is not None
        values, tolerance = framework_values(graph, [request.runtime], arguments), checker.tolerance
    try:
        return node_reproducer.write(request, graph, values, tolerance, scope.cache.store)
    except Exception as error:
        raise UserError(f"The node cannot be written as a script. {explain(error)}") from None


def _graph(scope: JobScope) -> ModelGraph:
    source, evaluation = scope.project.input, scope.compiler.ability(Evaluation)
    assert source is not None
    try:
        return scope.cache.graphs.get(source, partial(evaluation.model_graph, source))
    except Exception as error:
        raise UserError(f"The nodes of {source.name} cannot be read. {explain(error)}") from None


def _import_checker(session: WorkerSession, spec: BuildSpec) -> ImportChecker | None:
    scope = JobScope(session, spec.workload.environment)
    checker = scope.checker(spec.workload)
    if not checker.runtimes():
        return None
    return ImportChecker(partial(_graph, scope), checker, scope.built(spec).load(scope.say))
