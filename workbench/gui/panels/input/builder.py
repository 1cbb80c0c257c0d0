"""The Builder: a tree of scopes, the fields of the selected one, and the module that they give."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton, QSplitter, QStackedWidget, QWidget

from workbench.gui import theme
from workbench.gui.panel import Panel
from workbench.gui.panels.input.fields import NodeForm, TermEdit
from workbench.gui.panels.input.preview import PreviewPane
from workbench.gui.panels.input.tree import ICONS, ScopeTree
from workbench.gui.state.document import TypedText
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button, menu_button
from workbench.gui.widgets.layouts import boxed, column, row, scrolling
from workbench.gui.widgets.text import label
from workbench.model.builder import blueprint, composing
from workbench.model.builder.blueprint import BlueprintNode, Kind, Place
from workbench.model.builder.scopes import SPECS
from workbench.model.project import Input
from workbench.protocol.inputs import ListOperators


class BuilderTab(Panel):
    """The Builder: a tree of scopes, the selected one's fields, and a preview."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.place: Place = ()
        self.tree, self.form, self.preview = ScopeTree(), NodeForm(), PreviewPane(workspace)
        self.additions = QMenu("Add", self)
        self.additions.aboutToShow.connect(self._offer)
        add = menu_button(theme.icon("plus", "accent"), "Add")
        add.setToolTip("Add a scope or a statement (Insert)")
        add.setMenu(self.additions)
        self._action("Add…", "plus", ("Insert", "+"), add.showMenu)
        self.remove = self._action("Remove", "delete-outline", ("Delete",), self._remove)
        self.duplicate = self._action("Duplicate", "content-copy", ("Ctrl+D",), self._duplicate)
        self.up = self._action("Move Up", "arrow-up", ("Alt+Up",), partial(self._move, -1))
        self.down = self._action("Move Down", "arrow-down", ("Alt+Down",), partial(self._move, 1))
        undo, redo = (workspace.actions[f"edit.{name}"] for name in ("undo", "redo"))
        buttons = map(action_button, (self.remove, self.duplicate, self.up, self.down, undo, redo))
        left = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        left.addWidget(boxed(column(row(add, *buttons, None, margin=4), self.tree, spacing=0)))
        left.addWidget(scrolling(self.form))
        left.setSizes([6400, 3600])
        halves = QSplitter(childrenCollapsible=False)
        halves.addWidget(left)
        halves.addWidget(self.preview)
        halves.setSizes([4400, 5600])
        self.starts = {title: QPushButton(title) for title in composing.STARTS}
        self._pages = QStackedWidget()
        self._pages.addWidget(self._invitation())
        self._pages.addWidget(halves)
        self.setLayout(column(self._pages))

        self._asked_for_operators = False
        self.tree.chosen.connect(self.select)
        self.tree.itemActivated.connect(self._focus_fields)
        self.form.edited.connect(self._set_field)
        self.form.typing.connect(self._announce_typing)
        self.form.typing_ended.connect(lambda: workspace.document.set_typed(None))
        self.preview.arrived.connect(self.tree.mark)
        self.preview.fault_chosen.connect(self.select)
        self.follow(workspace.document.changed)

    @property
    def root(self) -> BlueprintNode | None:
        source = self.workspace.project.input
        return source.blueprint if source else None

    def refresh(self) -> None:
        root = self.root
        self._pages.setCurrentIndex(root is not None)
        if root is None:
            return
        if not self._asked_for_operators:
            self._asked_for_operators = True
            listing = self.workspace.compiler_client.worker.submit(ListOperators())
            self.workspace.background.when(listing, self._take_operators)
        place = self.place = self.place[: len(blueprint.lineage(root, self.place)) - 1]
        self.tree.show_blueprint(root, place)
        self.form.show_node(root, place)
        self.preview.follow(root)
        self.remove.setEnabled(bool(place))
        self.duplicate.setEnabled(bool(place) and blueprint.at(root, place).kind != "init")
        self.up.setEnabled(composing.neighbour(root, place, -1) is not None)
        self.down.setEnabled(composing.neighbour(root, place, 1) is not None)

    def select(self, place: Place) -> None:
        self.place = tuple(place)
        self.refresh()

    def _invitation(self) -> QWidget:
        for title, button in self.starts.items():
            root = composing.STARTS[title]
            button.clicked.connect(
                lambda _=False, root=root: self._edit("Start building", root, ())
            )
        lines = [
            label("Compose a module as a tree of IRBuilder scopes, with no TVMScript to write."),
            label("It replaces the current input. Undo brings that input back.", muted=True),
        ]
        parts = [row(None, line, None) for line in lines]
        starts = row(None, *self.starts.values(), None, spacing=8)
        return boxed(column(None, *parts, starts, None, spacing=10))

    def _action(
        self, text: str, icon: str, keys: tuple[str, ...], do: Callable[[], object]
    ) -> QAction:
        action = QAction(theme.icon(icon), text, self)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setToolTip(f"{text} ({keys[0]})")
        action.triggered.connect(lambda: do())
        self.tree.addAction(action)
        return action

    def _take_operators(self, operators: dict[str, str]) -> None:
        self.form.operators = operators
        self.refresh()

    def _focus_fields(self) -> None:
        if editor := next(iter(self.form.editors.values()), None):
            editor.setFocus(Qt.FocusReason.TabFocusReason)

    def _edit(self, name: str, root: BlueprintNode, selected: Place) -> None:
        self.place = selected
        self.workspace.document.edit(name, input=Input(blueprint=root))
        self.refresh()

    def _offer(self) -> None:
        assert self.root
        self.additions.clear()
        for kind, place in composing.additions(self.root, self.place):
            icon, title = theme.icon(ICONS[kind]), SPECS[kind].title
            self.additions.addAction(icon, title, partial(self._add, kind, place))
        if self.additions.isEmpty():
            self.additions.addAction("Scopes nest no deeper").setEnabled(False)

    def _add(self, kind: Kind, place: Place) -> None:
        assert self.root
        self._edit(f"Add {SPECS[kind].title}", composing.added(self.root, kind, place), place)
        self.tree.setFocus()

    def _announce_typing(self, place: Place, name: str, editor: TermEdit) -> None:
        if self.root:
            source = Input(blueprint=composing.with_text(self.root, place, name, editor.text()))
            document = self.workspace.document
            document.set_typed(
                TypedText(lambda: replace(document.project, input=source), editor.pause.flush)
            )

    def _set_field(self, place: Place, name: str, text: str) -> None:
        if self.root:
            self._edit(f"Set {name}", composing.with_text(self.root, place, name, text), self.place)

    def _remove(self) -> None:
        assert self.root
        *parent, index = self.place
        title = SPECS[blueprint.at(self.root, self.place).kind].title
        root = blueprint.spliced(self.root, self.place, 1)
        left = len(blueprint.at(root, tuple(parent)).children)
        self._edit(f"Remove {title}", root, (*parent, *([min(index, left - 1)] if left else [])))

    def _duplicate(self) -> None:
        assert self.root
        node, after = blueprint.at(self.root, self.place), (*self.place[:-1], self.place[-1] + 1)
        root = blueprint.spliced(self.root, after, 0, node)
        self._edit(f"Duplicate {SPECS[node.kind].title}", root, after)

    def _move(self, step: int) -> None:
        assert self.root
        if other := composing.neighbour(self.root, self.place, step):
            self._edit("Move", composing.swapped(self.root, self.place, other), other)
