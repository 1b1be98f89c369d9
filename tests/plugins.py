"""Plugins made on the spot."""

from types import ModuleType

from sentinel import hookimpl


def plugin(**hooks):
    """A plugin module. Each hook is given as the list that it returns, or as a function."""
    module = ModuleType("test_plugin")
    for name, result in hooks.items():
        setattr(module, name, hookimpl(_hook(result)))
    return module


def _hook(result):
    return lambda: result() if callable(result) else result
