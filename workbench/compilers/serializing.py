"""Serializes a compiler's modules, to send them between workers."""

from abc import ABC, abstractmethod
from typing import Any

from workbench.model.stored_module import StoredModule
from workbench.storage.content_store import ContentStore


class ModuleSerializer(ABC):
    """A writer and reader of whole modules, weights included, in one content store."""

    def __init__(self, store: ContentStore) -> None:
        self.store = store

    @abstractmethod
    def save(self, module: Any) -> StoredModule:
        """Raises UserError for a module that cannot be serialized."""

    @abstractmethod
    def load(self, stored: StoredModule) -> Any: ...
