"""The icons of a notice's level and a pass's outcome. They differ in shape as well as colour."""

from PySide6.QtGui import QIcon

from workbench.gui import theme
from workbench.model.run import Span

LEVEL_ICONS = {
    "info": ("information-outline", "accent"),
    "warning": ("alert-outline", "warning"),
    "error": ("close-octagon-outline", "error"),
}
_OUTCOMES = {
    "running": ("play-circle-outline", "good"),
    "changed": ("delta", "accent"),
    "unchanged": ("equal", "muted"),
    "skipped": ("debug-step-over", "warning"),
    "failed": ("close-octagon", "error"),
}


def outcome_icon(span: Span | None) -> QIcon:
    return theme.icon(*_OUTCOMES[span.outcome]) if span else theme.icon("circle-small")
