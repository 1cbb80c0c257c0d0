"""What people expect of any desktop application."""

import logging
import re
import sys
import threading
from collections import Counter
from itertools import groupby

import pytest
import tvm
from msgspec.structs import replace
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QTabBar,
    QWidget,
)

from tests import models
from workbench.gui import theme
from workbench.gui.dialogs.manual import ManualDialog
from workbench.gui.dialogs.palette import CommandPalette
from workbench.gui.dialogs.shortcuts import ShortcutsDialog
from workbench.gui.frame import tab_order
from workbench.gui.frame.faults import ExceptionReporter
from workbench.gui.widgets import menus
from workbench.model.catalogue import NO_PLUGINS
from workbench.storage import places


def run_from_palette(window, words):
    QTest.keySequence(window, QKeySequence("Ctrl+Shift+P"))
    palette = next(found for found in window.findChildren(CommandPalette) if found.isVisible())
    QTest.keyClicks(palette.query, words)
    QTest.keyClick(palette.query, Qt.Key.Key_Return)
    window.activateWindow()
    QTest.qWaitForWindowActive(window)


def test_the_palette_reaches_actions_submenus_panels_and_passes(window, workspace):
    run_from_palette(window, "fusetir")
    assert [step.id for step in workspace.project.pipeline] == ["relax.transform.FuseTIR"]
    run_from_palette(window, "undo")
    assert workspace.project.pipeline == ()
    run_from_palette(window, "theme dark")
    assert theme.is_dark() and workspace.settings.appearance == "dark"
    run_from_palette(window, "go to pass times")
    assert window.panel("Pass times").isVisible()


def test_every_shortcut_is_listed_and_none_is_taken_twice(window, workspace):
    workspace.actions["help.shortcuts"].trigger()
    tree = window.findChild(ShortcutsDialog).tree
    rows = tree.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
    assert ("Run", "F5, Ctrl+R") in {(row.text(0), row.text(1)) for row in rows}
    # Keys that work only in a widget may be used again in another, but not by the whole window.
    uses = [
        (keys.toString(), item.action.shortcutContext() == Qt.ShortcutContext.WindowShortcut)
        for item in menus.items(window)
        for keys in item.action.shortcuts()
    ]
    counts = Counter(keys for keys, _ in uses)
    assert [keys for keys, everywhere in uses if everywhere and counts[keys] > 1] == []


def test_no_menu_uses_a_mnemonic_twice(window):
    letters = Counter(
        (item.trail, found[1].lower())
        for item in menus.items(window)
        if (found := re.search(r"&(\w)", item.action.text()))
    )
    assert [place for place, count in letters.items() if count > 1] == []


def test_every_control_of_every_panel_has_a_name(window, run_text, settle):
    run_text("LegalizeOps, FuseOps")
    for item in menus.items(window):
        if item.trail[-1] == "Go To":
            item.action.trigger()
            settle()
    kinds = (QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit)
    composite = (QComboBox, QAbstractSpinBox, QLineEdit, QAbstractItemView)

    def is_a_part(widget):
        parent = widget.parentWidget()
        return parent is not None and (isinstance(parent, composite) or is_a_part(parent))

    nameless = [
        f"{type(widget).__name__} in {type(widget.parentWidget()).__name__}"
        for widget in window.findChildren(QWidget)
        if isinstance(widget, (*kinds, QPlainTextEdit))
        and not (isinstance(widget, QHeaderView) or is_a_part(widget))
        and not widget.objectName().startswith(("qt_", "Scroll"))
        and not (widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text()))
    ]
    assert nameless == []


def test_tab_goes_through_the_panels_from_left_to_right(window, run_text, panel):
    run_text("FuseOps")
    titles = ["Sequential", "Passes", "Stats", "Step", "Context", "Pass times"]
    window.workspace.selection.set_span(0)
    panels = {title: panel(title) for title in reversed(titles)}
    QTest.qWait(50)
    visited = []
    for _ in tab_order.in_order(window):
        focused = QApplication.focusWidget()
        visited += [title for title, shown in panels.items() if shown.isAncestorOf(focused)]
        QTest.keyClick(focused, Qt.Key.Key_Tab)
    assert [title for title, _ in groupby(visited)][: len(titles)] == titles


def test_docks_are_remembered_reset_and_left_alone_by_safe_mode(open_window, monkeypatch):
    def reopened():
        window = open_window()
        window.reveal("Pipeline")
        return window

    def tabs(window):
        QTest.qWait(50)
        own = Qt.FindChildOption.FindDirectChildrenOnly
        bars = [
            bar for bar in window.dock_area.findChildren(QTabBar, options=own) if bar.isVisible()
        ]
        return sorted([bar.tabText(n) for n in range(bar.count())] for bar in bars if bar.x() >= 0)

    first = reopened()
    groups = tabs(first)
    assert len(groups) == 2
    first.dock_area.docks["Sequential"].close()
    first.close()
    with monkeypatch.context() as patched:
        patched.setenv(NO_PLUGINS, "1")
        safe = reopened()
        assert safe.dock_area.docks["Sequential"].isVisible() and "safe mode" in safe.windowTitle()
        safe.close()
    again = reopened()
    assert not again.dock_area.docks["Sequential"].isVisible()
    assert tabs(again) == groups
    again.dock_area.docks["Timeline"].setFloating(True)
    again.dock_area.reset()
    assert again.dock_area.docks["Sequential"].isVisible() and tabs(again) == groups


def test_a_panel_behind_another_tab_is_out_of_sight(window, panel, qtbot):
    timeline, profile = panel("Timeline"), panel("Pass times")
    qtbot.waitUntil(lambda: profile.isVisible() and not timeline.isVisible())


def test_a_page_that_the_compiler_adds_gets_room_for_its_tab(window, workspace, catalogue, qtbot):
    pages, compiler_client = window.tools.pages, workspace.compiler_client
    for known in (replace(catalogue, abilities=()), catalogue):
        compiler_client.catalogue = known
        compiler_client.catalogue_changed.emit()
        qtbot.waitUntil(lambda: pages.width() == pages.sizeHint().width())


def test_a_dropped_file_opens(window, workspace, tmp_path, qtbot):
    source, data = models.written(tmp_path, models.MLP), QMimeData()
    data.setUrls([QUrl.fromLocalFile(source.path)])
    how = (
        Qt.DropAction.CopyAction,
        data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.NoModifier,
    )
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(window, kind(QPointF(400, 300), *how))
    qtbot.waitUntil(lambda: workspace.compiler_client.loaded is not None, timeout=60_000)
    assert workspace.project.input == source


def test_about_gives_the_compilers_versions(window, workspace):
    workspace.actions["help.about"].trigger()
    assert f"TVM {tvm.__version__}" in window.findChild(QMessageBox).text()


def test_the_manual_opens_and_each_of_its_links_leads_to_a_page(window, workspace):
    workspace.actions["help.manual"].trigger()
    assert "A first tour" in window.findChild(ManualDialog).browser.toPlainText()
    docs = places.shipped("docs")
    links = {
        (page.parent / target).resolve()
        for page in (*docs.glob("*.md"), docs.parent / "README.md")
        for target in re.findall(r"\]\(([\w./-]+\.(?:md|png))", page.read_text(encoding="utf-8"))
    }
    assert [link for link in links if not link.exists()] == []
    assert set(docs.glob("*.md")) <= links


@pytest.mark.qt_no_exception_capture
@pytest.mark.parametrize("in_thread", [False, True])
def test_a_fault_of_our_own_keeps_the_work_and_is_told_once(
    window, workspace, qtbot, home, monkeypatch, caplog, in_thread
):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    faults = ExceptionReporter(workspace)
    faults.install()

    def fail():
        raise KeyError("<b>ours")

    def fail_elsewhere():
        threading.Thread(target=fail).start()

    workspace.document.changed.connect(fail_elsewhere if in_thread else fail)
    with caplog.at_level(logging.ERROR):
        for level in (3,) if in_thread else (1, 3):
            workspace.document.edit_context("Set opt_level", opt_level=level)
        qtbot.waitUntil(lambda: faults.dialog is not None)
    assert "KeyError: '<b>ours'" in faults.dialog.text() and len(caplog.records) == 1
    (copy,) = (home / "state" / "recovery").iterdir()
    assert '"opt_level":3' in copy.read_text() and workspace.document.modified
