from PySide6.QtWidgets import QCommandLinkButton


def test_an_ampersand_in_a_recent_folder_is_no_mnemonic(workspace, panel):
    start = panel("Start")
    workspace.settings.recent = ["/R&D/model.pwb"]
    start.refresh()
    assert "/R&&D" in [button.description() for button in start.findChildren(QCommandLinkButton)]
