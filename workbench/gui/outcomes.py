"""The icon for what became of a pass. Each has its own shape as well as its own colour."""

from PySide6.QtGui import QIcon

from workbench.gui import theme
from workbench.model.run import Span

_ICONS = {
    "running": ("play-circle-outline", "good"),
    "changed": ("delta", "accent"),
    "unchanged": ("equal", "muted"),
    "skipped": ("debug-step-over", "warning"),
    "failed": ("close-octagon", "error"),
}


def outcome_icon(span: Span | None) -> QIcon:
    return theme.icon(*_ICONS[span.outcome]) if span else theme.icon("circle-small")
