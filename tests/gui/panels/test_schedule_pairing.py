"""The Schedule page follows the file that its trace is paired with."""

from tests.gui.conftest import PATIENCE_MS

KERNEL = """
from kernel_sizes import N

@T.prim_func(s_tir=True)
def {name}(A: T.Buffer((N,), "float32")):
    for i in range(N):
        A[i] = T.float32(1)
"""


def test_the_paired_file_and_its_imports_are_followed(workspace, settle, qtbot, tmp_path):
    trace_workload, kernel = workspace.trace_workload, tmp_path / "kernel.py"

    def write(file, text, until):
        file.write_text(text)
        qtbot.waitUntil(until, timeout=PATIENCE_MS)
        settle()

    (tmp_path / "kernel_sizes.py").write_text("N = 8")
    kernel.write_text(KERNEL.format(name="first"))
    trace_workload.from_file(kernel)
    settle()
    write(kernel, KERNEL.format(name="second"), lambda: "second" in trace_workload.functions)
    before = trace_workload.functions
    write(tmp_path / "kernel_sizes.py", "N = 16", lambda: trace_workload.functions != before)

    write(kernel, "def broken(", lambda: "pairing" in workspace.notices.standing)
    assert "shows the earlier version" in workspace.notices.standing["pairing"].text
    write(kernel, KERNEL.format(name="third"), lambda: "third" in trace_workload.functions)
    assert "pairing" not in workspace.notices.standing
