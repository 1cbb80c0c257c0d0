"""How a built module's run time divides among its kernels, which the graph shows on its calls."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from workbench.model.evaluation import KernelShare
from workbench.model.run import Run


class KernelShares(QObject):
    """The share of a built module's run time that each kernel takes."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._shares: WeakKeyDictionary[Run, Mapping[str, KernelShare]] = WeakKeyDictionary()

    def publish(self, run: Run, shares: Mapping[str, KernelShare]) -> None:
        """Publish the shares, keyed by kernel name."""
        self._shares[run] = shares
        self.changed.emit()

    def of(self, run: Run) -> Mapping[str, KernelShare]:
        return run.profile.shares() if run.profile else self._shares.get(run, {})
