from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent

from workbench.gui import theme
from workbench.gui.widgets.text import label


def picture(widget, width=120):
    widget.resize(width, 30)
    return widget.grab().toImage()


def test_a_long_text_ends_in_an_ellipsis_and_is_whole_in_the_tooltip(qapp):
    theme.apply("light")
    text = "<b>R&D: a heading that is far too long for its place"
    elided = label(text, elide=True, muted=True)
    cuts = (label(f"{text[:length]}…", muted=True) for length in range(len(text) // 2))
    assert picture(elided) in map(picture, cuts)
    assert picture(elided, 900) == picture(label(text, muted=True), 900)
    qapp.sendEvent(elided, QHelpEvent(QEvent.Type.ToolTip, QPoint(), QPoint()))
    assert "&lt;b&gt;R&amp;D" in elided.toolTip() and "its place" in elided.toolTip()
