import pytest
from PySide6.QtWidgets import QCommandLinkButton

from tests import models, plain
from workbench.gui.commands.editing import load_preset
from workbench.gui.frame.selection_bar import SelectionBar
from workbench.model.pipeline import walk
from workbench.model.project import Project
from workbench.model.traces.trace import with_decisions

KERNELS = """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def scan(A: T.Buffer((9,), "float32")):
        for i in range(8):
            with T.sblock("scan"):
                vi = T.axis.opaque(8, i)
                A[vi + 1] = A[vi] + A[vi + 1]
"""
PRODUCT = """
    @T.prim_func(s_tir=True)
    def NAME(A: T.Buffer((ROWS, 32), "float32"), B: T.Buffer((32, 32), "float32"),
             C: T.Buffer((ROWS, 32), "float32")):
        for i, j, k in T.grid(ROWS, 32, 32):
            with T.sblock("NAME"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    C[vi, vj] = T.float32(0)
                C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]
"""
for name, rows in (("first", "24"), ("twin", "24"), ("other", "48")):
    KERNELS += PRODUCT.replace("NAME", name).replace("ROWS", rows)


@pytest.fixture
def at_rules(workspace, settle, panel, tmp_path):
    """The Step panel's list, with the rules selected in a run of the fast preset."""
    workspace.document.reset(Project(models.written(tmp_path, KERNELS)))
    load_preset(workspace, "fast")
    settle()
    workspace.runs.start()
    settle()
    workspace.selection.set_steps([workspace.project.pipeline[0].uid])
    listed = panel("Step").kernel_rules
    settle()
    return listed


def choose(listed, name):
    table = listed.table
    items = [table.topLevelItem(row) for row in range(table.topLevelItemCount())]
    table.setCurrentItem(next(item for item in items if item.text(0) == name))
    return {item.text(0): item.text(1) for item in items}


def test_the_window_names_each_kernels_rule(at_rules, window, workspace):
    header = window.findChild(SelectionBar).rule
    rules = choose(at_rules, "scan")
    assert rules == {"scan": "none", "first": "Matmul", "twin": "Matmul", "other": "Matmul"}
    assert "\nMatmul: " in at_rules.explanation.text() and header.text() == "No rule"
    choose(at_rules, "twin")
    assert (workspace.selection.function, header.text()) == ("twin", "Matmul rule")


def test_the_generic_target_gets_an_offer(at_rules, workspace):
    workspace.notices.standing["generic-target"].offers[0][1]()
    assert workspace.project.context.target == "native"
    assert "generic-target" not in workspace.notices.standing


def test_an_edited_trace_goes_back(at_rules, workspace, settle, module_of, tmp_path, monkeypatch):
    def changed_by(action):
        workspace.actions[action].trigger()
        workspace.runs.start()
        settle()
        assert workspace.selection.run.status == "ok", workspace.selection.run.failure
        result = module_of(workspace.selection.run)
        names = ("first", "twin", "other")
        bodies = ((n, result[n], by_rules[n]) for n in names)
        return {n for n, a, b in bodies if not plain.same(a.body, b.body)}

    monkeypatch.setattr("workbench.gui.dialogs.saving.ask_to_save", lambda *_, **__: path)
    path, by_rules = tmp_path / "first.trace.json", module_of(workspace.selection.run)
    choose(at_rules, "first")
    at_rules.open_button.click()
    settle()
    document = workspace.trace_document
    assert changed_by("trace.to-pipeline") == set()

    index = next(n for n, i in enumerate(document.trace) if i.kind == "SampleCategorical")
    another = 1 if document.trace[index].decision == 0 else 0
    document.edit("Decide", with_decisions(document.trace, {index: another}))
    settle()
    assert changed_by("trace.to-pipeline") == {"first"}
    assert changed_by("trace.to-alike") == {"first", "twin"}
    assert [step.label for _, step in walk(workspace.project.pipeline)].count("ApplyTrace") == 1
    workspace.selection.set_steps([workspace.project.pipeline[1].uid])
    settle()
    assert at_rules.summary.text().endswith("Scheduled by an earlier step: first, twin.")


def test_a_profiled_kernel_opens_its_rules_schedule(workspace, panel, settle, tmp_path):
    workspace.document.reset(Project(models.written(tmp_path)))
    load_preset(workspace, "fast")
    settle()
    workspace.actions["run.profile"].trigger()
    settle()
    tab = panel("Performance").show_tab("Profile")
    kernel = next(k for k in workspace.selection.run.profile.kernels if k.rule == "Matmul")
    tab.select_kernel(kernel.name)
    tab.details.schedule.click()
    settle()
    assert workspace.trace_workload.wanted == kernel.name
    assert "Vectorize" in {instruction.kind for instruction in workspace.trace_document.trace}


def test_start_makes_a_checked_library(workspace, panel, settle, tmp_path, monkeypatch):
    model, library = models.written(tmp_path).path, tmp_path / "model.so"
    commands = "workbench.gui.commands.building"
    monkeypatch.setattr(f"{commands}.ask_to_open", lambda *_: tmp_path / model)
    monkeypatch.setattr(f"{commands}.ask_to_save", lambda *_: library)
    links = panel("Start").findChildren(QCommandLinkButton)
    next(link for link in links if "Fast" in link.text()).click()
    settle()
    project = workspace.project
    assert (project.preset.name, project.context.target) == ("fast", "native")
    assert library.exists() and "It agrees with" in workspace.notices.standing["library"].text
