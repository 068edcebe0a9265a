"""Recipes: fitted preprocessing, as plain data."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Package(ModuleType):
    """`mato.features` names both this package and the Python call of `mato features`. Importing the
    package binds that name, so the package passes a call on."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return import_module("mato.workflow.events.command").features(*arguments, **options)


sys.modules[__name__].__class__ = _Package
