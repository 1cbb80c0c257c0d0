from msgspec.structs import replace

from tests import faults
from workbench.model.pipeline import Call


def test_a_library_is_exported_only_if_it_is_right(
    workspace, run_text, settle, tmp_path, monkeypatch
):
    path = tmp_path / "model.so"
    monkeypatch.setattr("workbench.gui.commands.building.ask_to_save", lambda *_: path)
    run_text("LegalizeOps")
    workspace.actions["file.export-library"].trigger()
    settle()
    assert path.exists() and "It agrees with" in workspace.notices.standing["library"].text
    path.unlink()
    wrong = {"plugins": (faults.PLANTED,), "pipeline": (Call("planted.AddToSubtract"),)}
    workspace.document.reset(replace(workspace.project, **wrong))
    workspace.actions["file.export-library"].trigger()
    settle()
    notice = workspace.notices.standing["library"]
    assert not path.exists() and (notice.level, notice.offers[0][0]) == ("error", "Diagnose")
