"""Where and how to measure."""

from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox, QWidget

from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.layouts import boxed, column, row
from workbench.gui.widgets.text import label
from workbench.model.errors import UserError
from workbench.model.traces.measurement import MeasureConfig, RpcAddress

_PLACES = {"this machine": None, "an RPC server": "server", "an RPC tracker": "tracker"}
_PORTS = {"server": 9090, "tracker": 9190}


class MeasureForm(QWidget):
    """The form for where and how to measure.

    It starts as it was last used. The target is the project's, on the tool bar.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        last = workspace.settings.measure_config
        remote = last.remote or RpcAddress("server", "", _PORTS["server"])
        self.place = QComboBox()
        self.place.setAccessibleName("Where to measure")
        for text, kind in _PLACES.items():
            self.place.addItem(text, kind)
        self.place.setCurrentIndex(max(self.place.findData(last.remote and remote.kind), 0))
        self.host = QLineEdit(remote.host, placeholderText="name or address")
        self.host.setAccessibleName("Host")
        self.key = QLineEdit(remote.key, placeholderText="the key that the server was started with")
        self.key.setAccessibleName("Key")
        self.port = number_box("Port", remote.port, 65535)
        self.repeats = number_box("Repeats", last.repeats, 1000)
        self.symbolic = number_box("Symbolic size", last.size, 1_000_000)
        self.symbolic.setToolTip("The value used for each symbolic dimension and integer parameter")
        self._remote = boxed(
            row(label("Host"), self.host, label("port"), self.port, label("key"), self.key)
        )
        how = (label(" repeats"), self.repeats, label(" symbolic size"), self.symbolic)
        self.setLayout(column(row(label("Run on"), self.place, *how, None), self._remote))
        self._remote.setVisible(last.remote is not None)
        self.place.currentIndexChanged.connect(self._change_place)

    def measure_config(self) -> MeasureConfig:
        kind, host = self.place.currentData(), self.host.text().strip()
        if kind and not host:
            raise UserError(f"Give the host that the RPC {kind} runs on.")
        remote = (
            RpcAddress(kind, host, self.port.value(), self.key.text().strip()) if kind else None
        )
        settings = self._workspace.settings
        settings.measure_config = MeasureConfig(
            remote=remote, repeats=self.repeats.value(), size=self.symbolic.value()
        )
        settings.save()
        return settings.measure_config

    def _change_place(self) -> None:
        kind = self.place.currentData()
        self._remote.setVisible(kind is not None)
        if kind and self.port.value() in _PORTS.values():
            self.port.setValue(_PORTS[kind])


def number_box(name: str, value: int, most: int) -> QSpinBox:
    box = QSpinBox(minimum=1, maximum=most)
    box.setValue(min(value, most))
    box.setAccessibleName(name)
    return box
