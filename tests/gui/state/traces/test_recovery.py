"""Edits of a trace outlive an application that was killed."""

import json
import shutil
from pathlib import Path

from tests.schedules import DATA
from workbench.gui.state.traces import editing
from workbench.storage import recovery, trace_file


def test_an_edited_trace_comes_back_with_its_function(qtbot, open_window, workspace, settle):
    document, path = workspace.trace_document, DATA / "matmul.trace.json"
    folder = recovery.RecoveryCopy().file.parent
    document.reset(trace_file.load(path), path.name, path)
    workspace.trace_workload.from_file(DATA / "matmul.py")
    for _ in range(2):
        editing.resample(workspace)
    settle()
    qtbot.waitUntil(lambda: any('"main":' in f.read_text() for f in folder.glob("*.json")))
    [file] = folder.glob("*.json")
    left = json.loads(file.read_text()) | {"owner": [4321, 0.0]}
    shown = document.settled
    document.history.setClean()
    qtbot.waitUntil(lambda: not file.exists())

    file.write_text(json.dumps(left))
    later = open_window().workspace
    dict(later.notices.standing["unsaved-trace"].offers)["Restore"]()
    restored = later.trace_document
    modified = not restored.history.isClean()
    restored.history.setClean()
    qtbot.waitUntil(lambda: later.replay_controller.replay is not None, timeout=60_000)
    assert (restored.settled, restored.path) == (shown, path) and modified and not file.exists()


def test_a_version_1_copy_is_offered_and_can_be_discarded(open_window):
    copy = shutil.copy(DATA.parent / "recovery-trace-v1.json", recovery.RecoveryCopy().file)
    standing = open_window().workspace.notices.standing
    assert "kernel.trace.json" in standing["unsaved-trace"].text and "unsaved" not in standing
    dict(standing["unsaved-trace"].offers)["Discard"]()
    assert not Path(copy).exists()
