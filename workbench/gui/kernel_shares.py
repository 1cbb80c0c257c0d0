"""How a built module's run time divides among its kernels, which the graph shows on its calls."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from workbench.gui.workspace import Workspace
from workbench.model.run import Run


class KernelShares(QObject):
    """Get it with `workspace.service(KernelShares)`."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._shares: WeakKeyDictionary[Run, Mapping[str, float]] = WeakKeyDictionary()

    def publish(self, run: Run, shares: Mapping[str, float]) -> None:
        """Each share is from 0 to 1, by the kernel's name, and covers all calls of that kernel."""
        self._shares[run] = shares
        self.changed.emit()

    def of(self, run: Run) -> Mapping[str, float]:
        return self._shares.get(run, {})
