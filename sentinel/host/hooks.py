"""A plugin's hooks as pluggy gets them, and the checks on what they return."""

import functools
import inspect
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import pluggy

from sentinel.core.errors import PluginError
from sentinel.core.nodes import is_node_kind
from sentinel.host import hookspecs
from sentinel.host.contracts import Component, Detector, Enforcer, Extractor, Learner, Notifier
from sentinel.host.source import Source

KINDS: dict[str, type[Component]] = {
    "sentinel_sources": Source,
    "sentinel_extractors": Extractor,
    "sentinel_learners": Learner,
    "sentinel_detectors": Detector,
    "sentinel_notifiers": Notifier,
    "sentinel_enforcers": Enforcer,
}
COMMANDS = "sentinel_commands"


class Hooks(ModuleType):
    """The hooks of one plugin's module. Each runs once however often it is called, unless it is a wrapper."""

    def __init__(self, name: str, module: object, manager: pluggy.PluginManager) -> None:
        super().__init__(name)
        wanted = getattr(module, "SENTINEL_API", hookspecs.API_VERSION)
        if wanted != hookspecs.API_VERSION:
            raise PluginError(f"it needs plugin API {wanted}, and this sentinel has {hookspecs.API_VERSION}")
        self.has_wrapper = False
        for attribute in dir(module):
            if (options := manager.parse_hookimpl_opts(module, attribute)) is not None:
                self._add(attribute, getattr(module, attribute), dict(options))

    def _add(self, attribute: str, function: Callable[[], Any], options: dict[str, Any]) -> None:
        hook = options["specname"] = options.get("specname") or attribute
        if options.get("wrapper") or options.get("hookwrapper"):
            self.has_wrapper = True
        else:
            function = hookspecs.hookimpl(**options)(_once(hook, function))
        # pluggy's `subset_hook_caller` leaves a plugin out only if it has an attribute of the hook's name.
        vars(self).setdefault(hook, None)
        setattr(self, attribute, function)


def _once(hook: str, function: Callable[[], Any]) -> Callable[[], list[Any]]:
    @functools.cache
    def result() -> list[Any]:
        returned = function()
        return [] if returned is None else _as_list(returned, hook)

    return lambda: list(result())  # a copy, since a wrapper may change it


def call_hook(caller: pluggy.HookCaller) -> list[Any]:
    """The component classes or the commands that the hook gives, in the order of its calls."""
    hook = caller.name
    items = [item for result in _as_list(caller(), hook) for item in _as_list(result, hook)]
    for item in items:
        if hook in KINDS:
            _check_component(item, hook)
        elif not inspect.isfunction(item):
            raise PluginError(f"{hook} must return functions")
    return items


def _as_list(result: object, hook: str) -> list[Any]:
    if not isinstance(result, Iterable):
        raise PluginError(f"{hook} must return a list, and a wrapper of it a list of such lists")
    return list(result)


def _check_component(item: object, hook: str) -> None:
    kind = KINDS[hook]
    if not (isinstance(item, type) and issubclass(item, kind)):
        raise PluginError(f"{hook} must return subclasses of sentinel.{kind.__name__}, not {item!r}")
    required = ("name", "columns") if kind is Extractor else ("name",)
    missing = [name for name in required if not hasattr(item, name)]
    missing += sorted(getattr(item, "__abstractmethods__", ()))
    if missing:
        raise PluginError(f"{item.__name__} lacks {', '.join(missing)}")
    if issubclass(item, Extractor) and item.node_kind and not is_node_kind(item.node_kind):
        raise PluginError(
            f'the node_kind "{item.node_kind}" must be a lower-case word that cannot start an IPv6 address, '
            'and not "address"'
        )
