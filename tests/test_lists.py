"""The explicit lists of our own parts leave nothing out."""

import importlib
import io
import pkgutil

import pytest

from workbench.analysis.dialects import DIALECTS
from workbench.cli.commands import COMMANDS
from workbench.protocol.message_types import EVENTS, REQUESTS
from workbench.protocol.messages import Event, Request
from workbench.protocol.wire import Channel


def modules_of(package):
    return {found.name for found in pkgutil.iter_modules(importlib.import_module(package).__path__)}


def test_every_message_is_listed():
    for name in modules_of("workbench.protocol"):
        importlib.import_module(f"workbench.protocol.{name}")
    for base, listed in ((Request, REQUESTS), (Event, EVENTS)):
        ours = {kind for kind in base.__subclasses__() if kind.__module__.startswith("workbench.")}
        assert ours == set(listed)


def test_sending_an_unlisted_message_says_where_the_list_is():
    class Unlisted(Event, frozen=True):
        pass

    with pytest.raises(TypeError, match="Unlisted is not listed in protocol/message_types"):
        Channel(EVENTS, io.BytesIO(), io.BytesIO()).send(Unlisted())


def test_every_command_and_dialect_is_listed():
    assert {name.replace("-", "_") for name in COMMANDS} == modules_of("workbench.cli.commands")
    assert set(DIALECTS) == modules_of("workbench.analysis.dialects")


def test_every_worker_service_is_listed():
    package = "workbench.worker.services"
    assert modules_of(package) <= set(vars(importlib.import_module(package)))


def test_every_panel_command_module_and_watcher_is_listed():
    from workbench.gui.frame.contents import COMMAND_MODULES, PANELS, WATCHERS

    assert {kind.__module__.split(".")[3] for kind in PANELS} == modules_of("workbench.gui.panels")
    listed = {module.__name__.rpartition(".")[2] for module in COMMAND_MODULES}
    assert listed == modules_of("workbench.gui.commands")
    assert set(WATCHERS) == {module.watch for module in COMMAND_MODULES if hasattr(module, "watch")}
