"""Opening traces and tuning databases, pairing them with a function, and exporting the results."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog

from workbench.gui.actions import Command, FileKind
from workbench.gui.commands.inputs import PATTERNS
from workbench.gui.dialogs.files import ask_to_open, ask_to_save
from workbench.gui.dialogs.saving import may_lose, save
from workbench.gui.state import step_edits
from workbench.gui.state.notices import Notice
from workbench.gui.state.traces import PAGE
from workbench.gui.state.traces.workload import BEFORE_RULES
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.model import cpu_rules, edits, expressions, wording
from workbench.model.cpu_rules import RuleOutcome
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, Steps
from workbench.model.project import Input, Project
from workbench.model.run import Run
from workbench.model.traces import ABILITY, APPLY_DATABASE, APPLY_TRACE, checks, replay, spelling
from workbench.model.traces.replay import Functions
from workbench.model.traces.trace import Trace, postproc_start
from workbench.protocol.runs import RunRef
from workbench.protocol.traces import RuleSchedule, SaveScheduled
from workbench.storage import examples, trace_file, tuning_database
from workbench.storage.tuning_database import TuningRecord


def _has_trace(workspace: Workspace) -> bool:
    return bool(workspace.trace_document.trace)


def _may_replace(workspace: Workspace) -> bool:
    return may_lose(workspace, workspace.trace_document) and _may_schedule(workspace)


def _may_schedule(workspace: Workspace) -> bool:
    """Whether a trace may be opened.

    If the project's compiler has no schedules, the project is replaced by a new one.
    """
    if workspace.offers(ABILITY):
        return True
    if not may_lose(workspace, workspace.document):
        return False
    closed = workspace.document.title
    workspace.document.reset(Project())
    workspace.notices.say(f"Closed {closed}, because schedules need a TVM project.")
    return True


@FileKind("Tuning databases", tuning_database.RECORDS, tuning_database.is_database, rank=10)
def open_database(workspace: Workspace, path: Path) -> None:
    if _may_schedule(workspace):
        workspace.open_database.open(path, lambda: workspace.reveal.emit(PAGE))


@FileKind("Schedule traces", "*.json", trace_file.is_trace, rank=11)
def open_trace(workspace: Workspace, path: Path) -> None:
    """Open a trace.

    A module of the same name beside it is offered, but not loaded unasked, since it is a program.
    """
    opened, trace_workload = trace_file.load(path), workspace.trace_workload
    document = workspace.trace_document
    if not _may_replace(workspace):
        return
    if document.is_stored_at(path):
        document.reload()
        workspace.reveal.emit(PAGE)
        return
    shipped = examples.is_example(path)
    module = path.with_name(f"{path.name.partition('.')[0]}.py")
    workspace.notices.withdraw("pairing")
    if shipped:
        trace_workload.clear()
        trace_workload.from_file(module)
    else:
        workspace.settings.remember(path)
        if module.is_file() and trace_workload.origin != module.name:
            offers = ((f"Pair with {module.name}", partial(trace_workload.from_file, module)),)
            text = f"A trace needs a function to apply to. Use {module.name} from the same folder?"
            workspace.notices.post("pairing", Notice(text, "info", offers))
    document.reset(opened, path.name, None if shipped else path)
    workspace.reveal.emit(PAGE)


def open_record(workspace: Workspace, record: TuningRecord) -> None:
    if _may_replace(workspace):
        workspace.open_database.open_record(record)


@Command("trace.new", "&New Trace", ("Schedule", 0))
def new(workspace: Workspace) -> None:
    if _may_replace(workspace):
        workspace.trace_document.reset(trace_file.OpenedTrace((), []), "a new trace")
        workspace.reveal.emit(PAGE)


@Command("trace.open", "&Open Trace…", ("Schedule", 1), icon="file-outline")
def choose_trace(workspace: Workspace) -> None:
    if path := ask_to_open(workspace, "Open trace", "Traces (*.json);;All files (*)"):
        open_trace(workspace, path)


@Command("trace.database", "Open Tuning &Database…", ("Schedule", 2), (), "database")
def choose_database(workspace: Workspace) -> None:
    if name := QFileDialog.getExistingDirectory(
        main_window(workspace), "Open a MetaSchedule folder"
    ):
        open_database(workspace, Path(name))


@Command("trace.from-file", "Pair with a &File…", ("Schedule", 10))
def pair_with_file(workspace: Workspace) -> None:
    if path := ask_to_open(workspace, "Choose the module", f"Modules ({PATTERNS});;All files (*)"):
        workspace.trace_workload.from_file(path)
        workspace.reveal.emit(PAGE)


@Command(
    "trace.from-selection",
    "Pair with the &Selected IR",
    ("Schedule", 11),
    "Ctrl+Shift+T",
    enabled=lambda w: w.project.input or w.selection.run,
)
def pair_with_selected_ir(workspace: Workspace) -> None:
    workspace.trace_workload.from_selected_ir()
    workspace.reveal.emit(PAGE)


def _selected_outcome(workspace: Workspace) -> RuleOutcome | None:
    side = workspace.selected_ir.after or workspace.selected_ir.before
    return cpu_rules.rule_outcome(side.function(workspace.selection.function)) if side else None


@Command("trace.from-rule", "Open the Selected &Kernel's Schedule", ("Schedule", 12))
def open_selected_schedule(workspace: Workspace) -> None:
    outcome, selection = _selected_outcome(workspace), workspace.selection
    if outcome is None or selection.run is None or selection.function is None:
        raise UserError("Select a kernel after the CPU rules of the fast preset have run.")
    open_rule_schedule(workspace, selection.run, selection.function, outcome.rule)


def open_rule_schedule(workspace: Workspace, run: Run, function: str, rule: str | None) -> None:
    """Open the trace that `rule` gave a kernel of the run. With no rule, start an empty one."""
    number = cpu_rules.snapshot_before_rule(run, rule)
    if number is None:
        raise UserError("No CPU rule ran in this run. The kernel was scheduled before it.")

    def take(opened: tuple[Functions, Trace]) -> None:
        if _may_replace(workspace):
            functions, trace = opened
            title = f"{rule} rule" if rule else "a new trace"
            workspace.trace_workload.clear()
            workspace.trace_document.reset(trace_file.OpenedTrace(trace, []), title)
            workspace.trace_workload.take(functions, BEFORE_RULES, function)
            workspace.reveal.emit(PAGE)

    request = RuleSchedule(RunRef.of(run), number, function, rule)
    task = workspace.compiler_client.worker.submit(request)
    workspace.background.when(task, take, activity=Activity("Reading the schedule", task.stop))


@Command(
    "trace.copy", "Copy as P&ython", ("Schedule", 50), (), "language-python", enabled=_has_trace
)
def copy_as_python(workspace: Workspace) -> None:
    trace = workspace.trace_document.settled
    trace = trace if workspace.replay_controller.postproc else trace[: postproc_start(trace)]
    if fault := checks.first_fault(trace):
        raise UserError(f"It would not run. {replay.headline(trace, fault)}")
    QGuiApplication.clipboard().setText(spelling.script(trace))
    workspace.notices.say(f"Copied {wording.plural(len(trace), 'instruction')} as Python.")


@Command(
    "trace.export",
    "E&xport Scheduled Function…",
    ("Schedule", 51),
    enabled=lambda w: w.replay_controller.replay,
)
def export(workspace: Workspace) -> None:
    setup = workspace.replay_controller.sound()
    if path := ask_to_save(
        workspace, "Export", "Modules (*.py *.json)", ".scheduled.py", kind="module"
    ):
        task = workspace.compiler_client.worker.submit(SaveScheduled(setup, str(path)))
        workspace.background.when(
            task,
            lambda _: workspace.notices.say(f"Wrote {path}"),
            activity=Activity("Writing the module", task.stop),
        )


@Command("trace.to-pipeline", "Add &Trace to the Pipeline", ("Schedule", 52), enabled=_has_trace)
def add_trace_step(workspace: Workspace) -> None:
    _add_trace(workspace, all_alike=False)


@Command("trace.to-alike", "Add Trace for All E&qual Kernels", ("Schedule", 53), enabled=_has_trace)
def add_trace_step_for_alike(workspace: Workspace) -> None:
    _add_trace(workspace, all_alike=True)


def _add_trace(workspace: Workspace, all_alike: bool) -> None:
    """Add the trace to the pipeline. It is saved first, since the step reads it from its file."""
    document, setup = workspace.trace_document, workspace.replay_controller.setup
    if document.path is None or document.modified:
        save(workspace, document)
    if document.path is None or document.modified:
        return
    arguments = {"trace": expressions.path_expression(str(document.path))}
    source, present = workspace.trace_workload.file_input, workspace.project.input
    before_rules = workspace.trace_workload.origin == BEFORE_RULES
    if setup and len(setup.functions) == 1:
        ((name, stored),) = setup.functions.items()
        if source is None and present is None:
            source = Input(text=stored)
        elif name != "main" or before_rules:
            arguments["func_name"] = repr(name)
    if document.seed != 1:
        arguments["seed"] = str(document.seed)
    if all_alike:
        arguments["all_alike"] = "True"
    step, pipeline = Call(APPLY_TRACE, arguments), None
    if before_rules and "func_name" in arguments:
        pipeline = cpu_rules.with_trace_before_rules(workspace.project.pipeline, step)
    _add_step(workspace, step, present or source, pipeline)
    if source and present and source.file != present.file:
        use = partial(workspace.document.edit, f"Use {source.name} as the input", input=source)
        text = f"The trace is paired with {source.name}, but the pipeline runs on {present.name}."
        offers = ((f"Use {source.name} as the Input", use),)
        workspace.notices.post("pairing", Notice(text, "info", offers))


@Command(
    "trace.database-to-pipeline",
    "Add Data&base to the Pipeline",
    ("Schedule", 54),
    enabled=lambda w: w.open_database.database,
)
def add_database_step(workspace: Workspace) -> None:
    database = workspace.open_database.database
    assert database is not None
    folder = expressions.path_expression(str(database.folder))
    _add_step(workspace, Call(APPLY_DATABASE, {"database": folder}), workspace.project.input)


def _add_step(
    workspace: Workspace, step: Call, source: Input | None, pipeline: Steps | None = None
) -> None:
    """The step and the project's input, as one undo step. A given `pipeline` holds the step."""
    if pipeline is None:
        place = step_edits.insertion_place(workspace)
        pipeline = edits.insert(workspace.project.pipeline, place, (step,))
    workspace.document.edit(f"Add {step.label}", pipeline=pipeline, input=source)
    workspace.selection.set_steps([step.uid])
    workspace.reveal.emit("Sequential")
