"""The room that the IR gets, the side bar, maximizing, and layouts that were saved."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from workbench.gui.frame.window import MainWindow
from workbench.storage import places
from workbench.storage.settings import Settings


@pytest.fixture
def laptop(window):
    window.resize(1366, 768)
    window.reveal("Pipeline")
    QTest.qWait(50)
    return window


def share(window, title):
    QTest.qWait(50)
    panel = window.panel(title)
    return panel.width() * panel.height() / (window.width() * window.height())


def places_of(window):
    QTest.qWait(50)
    docks = window.dock_area.docks
    return {t: d.geometry() for t, d in docks.items() if d.isVisible() and d.x() >= 0}


def click_side_button(window, title):
    QTest.mouseClick(window.dock_area.side_bar.buttons[title], Qt.MouseButton.LeftButton)
    return set(places_of(window)) - {"Sequential", "Passes", "Timeline"}


def test_the_diff_has_half_of_a_laptop_and_shows_both_sides(laptop, run_text, settle):
    run_text("LegalizeOps")
    settle()
    assert share(laptop, "Diff") >= 0.5 and laptop.size().toTuple() == (1366, 768)
    assert laptop.panel("Diff").view.table.delegate.side_by_side
    assert set(places_of(laptop)) == {"Sequential", "Passes", "Timeline"}


def test_one_click_opens_a_side_panel_and_another_gives_the_room_back(laptop):
    before = share(laptop, "Diff")
    assert click_side_button(laptop, "Context") == {"Context"}
    assert click_side_button(laptop, "Instruments") == {"Instruments"}
    assert click_side_button(laptop, "Step") == {"Step", "Instruments"}
    assert laptop.panel("Step").width() >= 250 and laptop.panel("Step").height() >= 280
    assert click_side_button(laptop, "Instruments") == {"Step"}
    assert click_side_button(laptop, "Step") == set()
    assert share(laptop, "Diff") == before


@pytest.mark.parametrize(("focused", "large"), [("Sequential", "Diff"), ("Console", "Console")])
def test_one_key_maximizes_a_view_and_restores_the_layout(laptop, focused, large):
    laptop.reveal(focused)
    before = places_of(laptop)
    QTest.keySequence(laptop, QKeySequence("F11"))
    assert share(laptop, large) > 0.8
    QTest.keySequence(laptop, QKeySequence("F11"))
    assert places_of(laptop) == before and laptop.panel("Diff").isVisible()


def test_going_to_a_hidden_panel_ends_maximizing(laptop):
    before = places_of(laptop)
    laptop.dock_area.maximize_button.click()
    laptop.reveal("Text")
    assert places_of(laptop) == {}
    laptop.reveal("Passes")
    assert places_of(laptop) == before and not laptop.dock_area.maximize.isChecked()


def test_a_window_closed_while_maximized_opens_with_its_panels(laptop, open_window):
    laptop.dock_area.maximize_button.click()
    laptop.close()
    again = open_window()
    again.reveal("Pipeline")
    assert set(places_of(again)) == {"Sequential", "Passes", "Timeline"}


def test_a_layout_of_the_first_release_opens(open_window):
    """In it, the table of pass times was moved to the top and the log was closed."""
    places.state().mkdir(parents=True, exist_ok=True)
    stored = Path(__file__).parents[2] / "data" / "settings-layout-v1.json"
    shutil.copy(stored, places.state() / "settings.json")
    window = open_window()
    window.reveal("Pipeline")
    area = window.dock_area
    assert {"Passes", "Sequential", "Step", "Context", "Pass times"} <= set(places_of(window))
    assert area.dockWidgetArea(area.docks["Pass times"]) == Qt.DockWidgetArea.TopDockWidgetArea
    assert area.docks["Log"].isHidden()
    assert area.side_bar.isVisible() and area.side_bar.buttons["Step"].isChecked()
    assert area.side_bar.geometry().right() == area.rect().right()


def test_the_first_window_fits_the_screen(qtbot, worker, pool):
    window = MainWindow(worker, pool, Settings())
    assert window.screen().availableGeometry().contains(window.geometry())
    window.show_on_screen()
    assert window.isMaximized()
    window.close()
    window.deleteLater()
