import pytest
from PySide6.QtGui import QIcon, QImage, QPainter

from workbench.gui import theme


@pytest.mark.parametrize("appearance", ["dark", "light"])
def test_a_disabled_icon_is_far_fainter_than_an_enabled_one(qapp, appearance):
    theme.apply(appearance)
    window = theme.colour("window")

    def contrast(mode):
        image = QImage(32, 32, QImage.Format.Format_RGB32)
        image.fill(window)
        with QPainter(image) as painter:
            theme.icon("stop").paint(painter, image.rect(), mode=mode)
        return abs(image.pixelColor(16, 16).lightness() - window.lightness())

    assert 0 < contrast(QIcon.Mode.Disabled) < contrast(QIcon.Mode.Normal) / 2


def test_the_current_page_is_marked_on_a_dark_window(window):
    theme.apply("dark")
    window.reveal("Compare")
    pages = window.tools.pages
    image = pages.grab().toImage()
    tabs = [pages.tabRect(index) for index in range(pages.count())]
    feet = [image.pixelColor(tab.center().x(), tab.bottom()) for tab in tabs]
    marked = [index for index, foot in enumerate(feet) if foot == theme.colour("accent")]
    assert marked == [pages.currentIndex()]
