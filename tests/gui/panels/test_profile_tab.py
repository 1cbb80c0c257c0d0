from tests.api.test_profiling import STORED
from workbench.gui.commands.run_files import open_run


def test_a_profile_leads_to_the_graph_and_the_schedule(workspace, panel, run_text, settle):
    run_text("LegalizeOps")
    workspace.actions["run.profile"].trigger()
    settle()
    tab = panel("Performance").show_tab("Profile")
    tab.select_kernel("matmul")
    assert tab.kernels.currentItem().text(0) == "matmul"
    assert "T.sblock" in tab.details.tir.text and tab.details.assembly.text
    assert workspace.kernel_shares.of(workspace.selection.run)["matmul"].calls == 2
    tab.details.graph.click()
    settle()
    main = workspace.selected_ir.after.function(workspace.selection.function)
    assert "call_tir(matmul" in main.text.split("\n")[workspace.selection.line - 1]
    panel("Performance")
    tab.details.schedule.click()
    settle()
    assert workspace.trace_workload.wanted == "matmul"
    tab.details.tune.click()
    assert panel("Performance").tabs.currentWidget().form.kernels.text() == "matmul"


def test_saved_profiles_are_shown_and_compared(workspace, panel, settle):
    for _ in range(2):
        open_run(workspace, STORED)
        settle()
    tab = panel("Performance").show_tab("Profile")
    settle()
    assert tab.headline.text().startswith("Latency") and len(tab.details.roofline.points.data) == 2
    tab.execution.picked.emit("relu")
    assert tab.details.ops.topLevelItem(0).text(1) == "d" and not tab.details.schedule.isEnabled()
    tab.baselines.activated.emit(1)
    assert tab.comparison.isVisible() and tab.comparison.topLevelItem(0).text(5) == "1.00x"
