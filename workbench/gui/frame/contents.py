"""What the window is made of: every panel, and every module of commands."""

from workbench.gui.commands import (
    building,
    comparing,
    console,
    diagnosing,
    documents,
    editing,
    graphs,
    helping,
    input_notices,
    inputs,
    interpreter,
    plugins,
    profiling,
    projects,
    recording,
    run_files,
    running,
    searching,
    sources,
    trace_edits,
    traces,
    tuning,
    viewing,
)
from workbench.gui.panel import Panel
from workbench.gui.panels.catalogue import CataloguePanel
from workbench.gui.panels.code import CodePanel
from workbench.gui.panels.compare.panel import ComparePanel
from workbench.gui.panels.config import ConfigPanel
from workbench.gui.panels.console import ConsolePanel
from workbench.gui.panels.context import ContextPanel
from workbench.gui.panels.diff import DiffPanel
from workbench.gui.panels.graph import GraphPanel
from workbench.gui.panels.history import HistoryPanel
from workbench.gui.panels.input import InputPanel
from workbench.gui.panels.instruments import InstrumentsPanel
from workbench.gui.panels.log import LogPanel
from workbench.gui.panels.pass_times import PassTimesPanel
from workbench.gui.panels.performance import PerformancePanel
from workbench.gui.panels.pipeline.panel import PipelinePanel
from workbench.gui.panels.plugins import PluginsPanel
from workbench.gui.panels.problems import ProblemsPanel
from workbench.gui.panels.schedule import SchedulePanel
from workbench.gui.panels.search import SearchPanel
from workbench.gui.panels.start import StartPanel
from workbench.gui.panels.statistics import StatisticsPanel
from workbench.gui.panels.step import StepPanel
from workbench.gui.panels.text import TextPanel
from workbench.gui.panels.timeline import TimelinePanel

PANELS: tuple[type[Panel], ...] = (
    StartPanel,
    SchedulePanel,
    PerformancePanel,
    InputPanel,
    ComparePanel,
    CataloguePanel,
    PluginsPanel,
    PipelinePanel,
    DiffPanel,
    TextPanel,
    GraphPanel,
    StatisticsPanel,
    CodePanel,
    StepPanel,
    ContextPanel,
    InstrumentsPanel,
    ConfigPanel,
    TimelinePanel,
    PassTimesPanel,
    ProblemsPanel,
    LogPanel,
    SearchPanel,
    HistoryPanel,
    ConsolePanel,
)
"""Those of one area are tabs, in this order."""

COMMAND_MODULES = (
    building,
    comparing,
    console,
    diagnosing,
    documents,
    editing,
    graphs,
    helping,
    input_notices,
    inputs,
    interpreter,
    plugins,
    profiling,
    projects,
    recording,
    run_files,
    running,
    searching,
    sources,
    trace_edits,
    traces,
    tuning,
    viewing,
)
"""Importing one declares its commands."""

WATCHERS = (
    diagnosing.watch,
    documents.watch,
    editing.watch,
    input_notices.watch,
    inputs.watch,
    interpreter.watch,
    plugins.watch,
    projects.watch,
    run_files.watch,
)
"""What the window does by itself. Each connects to a new Workspace, once its actions exist."""
