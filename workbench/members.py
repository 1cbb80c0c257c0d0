"""Packages that are open lists: a command, a panel or a service is added by adding its module."""

import importlib
import pkgutil
from types import ModuleType


def names_in(package: str) -> list[str]:
    return [found.name for found in pkgutil.iter_modules(importlib.import_module(package).__path__)]


def modules_in(package: str) -> list[ModuleType]:
    return [importlib.import_module(f"{package}.{name}") for name in names_in(package)]
