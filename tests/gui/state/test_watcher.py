import shutil

import pytest
from PySide6.QtCore import QObject

from workbench.gui.state.watcher import FileWatcher
from workbench.storage import files


@pytest.fixture
def watched(qapp, tmp_path):
    owner, path = QObject(), tmp_path / "modèle.py"
    path.write_text("0")
    watcher = FileWatcher(owner)
    watcher.watch([path])
    yield watcher, path
    watcher.watch([])


def test_every_way_of_saving_is_noticed_again_and_again(qtbot, watched):
    watcher, path = watched
    for change in (
        lambda: files.write_text(path, "renamed into place"),
        lambda: path.write_text("written in place"),
        path.unlink,
        lambda: path.write_text("back"),
    ):
        with qtbot.waitSignal(watcher.changed):
            change()


def test_a_neighbour_is_not_the_file(qtbot, watched):
    watcher, path = watched
    with qtbot.assertNotEmitted(watcher.changed, wait=500):
        path.with_name("other.py").write_text("1")


def test_a_folder_that_is_made_again_is_followed(qtbot, watched, tmp_path):
    watcher, path = watched[0], tmp_path / "build" / "gen" / "model.py"

    def generate():
        path.parent.mkdir(parents=True)
        path.write_text("1")

    watcher.watch([path])
    for change in (
        generate,
        lambda: shutil.rmtree(tmp_path / "build"),
        generate,
        lambda: path.write_text("2"),
        lambda: (tmp_path / "build").rename(tmp_path / "old"),
        generate,
    ):
        with qtbot.waitSignal(watcher.changed):
            change()


def test_the_target_of_a_link_is_followed(qtbot, watched, tmp_path):
    watcher, path = watched
    link = tmp_path / "links" / "model.py"
    link.parent.mkdir()
    link.symlink_to(path)
    watcher.watch([link])
    for change in (path.unlink, lambda: path.write_text("back")):
        with qtbot.waitSignal(watcher.changed):
            change()
