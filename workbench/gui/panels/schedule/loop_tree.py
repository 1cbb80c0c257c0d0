"""The loops and blocks at the selected step. Its context menu adds the common primitives."""

from collections.abc import Collection, Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFrame, QMenu, QTreeWidget, QTreeWidgetItem

from workbench.gui import theme
from workbench.gui.dialogs import instructions
from workbench.gui.state.traces import editing
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.text import menu_text, tooltip
from workbench.model.traces.replay import LoopNode

_ICONS = {"loop": ("repeat", "muted"), "block": ("cube-outline", "accent")}


class LoopTree(QTreeWidget):
    """The tree of loops and blocks at the selected instruction."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.nodes: Sequence[LoopNode] = ()
        self.entries: list[QTreeWidgetItem] = []
        self.setAccessibleName("Loops and blocks")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHeaderLabels(["Loop or block", "Variable", "Extent and marks"])
        self.setIndentation(10)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._pop_up)

    def show_nodes(self, nodes: Sequence[LoopNode], stressed: Collection[str]) -> None:
        """Those that a `stressed` variable stands for are in bold."""
        self.nodes, self.entries = nodes, []
        self.clear()
        above, bold = [self.invisibleRootItem()], self.font()
        bold.setBold(True)
        first = None
        for node in nodes:
            del above[node.depth + 1 :]
            item = QTreeWidgetItem(above[-1], [node.name, ", ".join(node.variables), node.detail])
            item.setIcon(0, theme.icon(*_ICONS[node.kind]))
            item.setToolTip(0, tooltip(f"{node.kind} {node.name}: {node.detail}"))
            if any(name in stressed for name in node.variables):
                first = first or item
                item.setFont(0, bold)
                item.setFont(1, bold)
            above.append(item)
            self.entries.append(item)
        self.expandAll()
        for column in (0, 1):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column), 280))
        if first:
            self.scrollToItem(first)

    def reveal(self, variable: str) -> None:
        for item, node in zip(self.entries, self.nodes, strict=True):
            if variable in node.variables:
                self.setCurrentItem(item)

    def context_menu(self) -> QMenu:
        """For the current item. Reorder and Fuse take the selected loops, if there are several."""
        menu, current = QMenu(self), self.currentItem()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for number, node in enumerate(self.nodes):
            if self.entries[number] is current and node.reference:
                if node.kind == "loop":
                    self._for_loop(menu, self._nest(number))
                else:
                    self._for_block(menu, {"block": node.reference})
        menu.addSeparator()
        self._add(menu, "&Other Primitive…", None, {})
        return menu

    def _for_loop(self, menu: QMenu, nest: list[LoopNode]) -> None:
        loop = {"loop": nest[0].reference}
        paired = zip(self.entries, self.nodes, strict=True)
        chosen = [node for item, node in paired if item.isSelected() and node.kind == "loop"]
        reordered, fused = (chosen, chosen) if len(chosen) > 1 else (nest, nest[:2])
        self._add(menu, "&Split…", "split", loop)
        if len(reordered) > 1:
            self._add(menu, "&Reorder…", "reorder", {"ordered_loops": _listed(reordered)})
            swapped = {"ordered_loops": _listed(fused[::-1])}
            self._add(menu, f"Re&verse {_named(fused)}", "reorder", swapped)
            self._add(menu, f"&Fuse {_named(fused)}", "fuse", {"loops": _listed(fused)})
        menu.addSeparator()
        self._add(menu, "&Parallel", "parallel", loop)
        self._add(menu, "Vectori&ze", "vectorize", loop)
        self._add(menu, "&Unroll", "unroll", loop)
        self._add(menu, "&Bind…", "bind", loop)

    def _for_block(self, menu: QMenu, block: dict[str, str]) -> None:
        self._add(menu, "Cache &Read…", "cache_read", block)
        self._add(menu, "Cache &Write…", "cache_write", block)
        menu.addSeparator()
        self._add(menu, "&Compute At…", "compute_at", block)
        self._add(menu, "Reverse Compute &At…", "reverse_compute_at", block)
        self._add(menu, "&Inline", "compute_inline", block)
        self._add(menu, "Reverse I&nline", "reverse_compute_inline", block)

    def _add(self, menu: QMenu, text: str, primitive: str | None, given: dict[str, str]) -> None:
        """Add a menu item. One that ends in an ellipsis opens the primitive's form."""
        workspace = self._workspace
        position = workspace.replay_controller.shown + 1
        if primitive and not text.endswith("…"):
            work = partial(editing.call, workspace, position, primitive, given)
        else:
            work = partial(instructions.ask_for_call, workspace, position, primitive, given)
        menu.addAction(text, lambda: workspace.attempt(work))

    def _nest(self, number: int) -> list[LoopNode]:
        """The loop, and those inside it as far as each is the only child."""
        end = number
        while self.entries[end].childCount() == 1 and self.nodes[end + 1].kind == "loop":
            end += 1
        return list(self.nodes[number : end + 1])

    def _pop_up(self, point: QPoint) -> None:
        self.context_menu().popup(self.viewport().mapToGlobal(point))


def _listed(loops: Sequence[LoopNode]) -> str:
    return f"[{', '.join(loop.reference for loop in loops)}]"


def _named(loops: Sequence[LoopNode]) -> str:
    return menu_text(", ".join(loop.name[:30] for loop in loops))
