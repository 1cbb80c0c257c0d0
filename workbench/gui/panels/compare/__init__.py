"""The page that compares two runs."""

from workbench.gui.panels.compare.panel import ComparePanel

PANEL = ComparePanel
