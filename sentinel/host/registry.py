"""Finds the installed plugins and what each of them brings."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

import pluggy

from sentinel.core.errors import PluginError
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
RESERVED = "plugins", "capture", "network", "incidents", "policy", "blocking", "watch"
"""The host's own sections of the settings."""


@dataclass
class Plugin:
    name: str
    distribution: str = ""
    components: list[type[Component]] = field(default_factory=list)
    commands: list[Callable[..., None]] = field(default_factory=list)
    disabled: bool = False
    error: str | None = None

    @property
    def state(self) -> str:
        if self.error:
            return f"failed: {self.error}"
        return "disabled" if self.disabled else "loaded"


def load_plugins(disabled: Iterable[str] = (), extra: Mapping[str, object] | None = None) -> list[Plugin]:
    """Load every `sentinel` entry point, then `extra`. A failure is recorded, never raised."""
    # Ours come first, so that a name clash costs the newcomer its place.
    points = sorted(
        entry_points(group="sentinel"), key=lambda p: (not p.dist or p.dist.name != "sentinel-ids", p.name)
    )
    found: list[tuple[Plugin, Callable[[], object]]] = [
        (Plugin(p.name, f"{p.dist.name} {p.dist.version}" if p.dist else ""), p.load) for p in points
    ]
    found += [(Plugin(name), _given(module)) for name, module in (extra or {}).items()]
    owners = dict.fromkeys(RESERVED, "sentinel")
    for plugin, load in found:
        plugin.disabled = plugin.name in disabled
        if not plugin.disabled:
            try:
                _register(plugin, load(), owners)
            except (Exception, SystemExit) as error:
                plugin.error = str(error) if isinstance(error, PluginError) else repr(error)
    return [plugin for plugin, _ in found]


def _given(module: object) -> Callable[[], object]:
    return lambda: module


def _register(plugin: Plugin, module: object, owners: dict[str, str]) -> None:
    wanted = getattr(module, "SENTINEL_API", hookspecs.API_VERSION)
    if wanted != hookspecs.API_VERSION:
        raise PluginError(f"it needs plugin API {wanted}, and this sentinel has {hookspecs.API_VERSION}")
    # A manager for each plugin: one that fails must leave nothing half registered.
    manager = pluggy.PluginManager("sentinel")
    manager.add_hookspecs(hookspecs)
    manager.register(module, plugin.name)
    manager.check_pending()
    components = [_checked(item, hook) for hook in KINDS for item in _call(manager, hook)]
    commands = _call(manager, "sentinel_commands")
    if not all(map(inspect.isfunction, commands)):
        raise PluginError("sentinel_commands must return functions")
    names = [component.name for component in components]
    for name in names:
        if name in owners or names.count(name) > 1:
            raise PluginError(f'the name "{name}" is taken by the plugin "{owners.get(name, plugin.name)}"')
    owners.update(dict.fromkeys(names, plugin.name))
    plugin.components, plugin.commands = components, commands


def _call(manager: pluggy.PluginManager, hook: str) -> list[Any]:
    results = getattr(manager.hook, hook)()
    if not all(isinstance(result, Iterable) for result in results):
        raise PluginError(f"{hook} must return a list")
    return [item for result in results for item in result]


def _checked(item: object, hook: str) -> type[Component]:
    kind = KINDS[hook]
    if not (isinstance(item, type) and issubclass(item, kind)):
        raise PluginError(f"{hook} must return subclasses of sentinel.{kind.__name__}, not {item!r}")
    required = ("name", "columns") if kind is Extractor else ("name",)
    missing = [name for name in required if not hasattr(item, name)]
    missing += sorted(getattr(item, "__abstractmethods__", ()))
    if missing:
        raise PluginError(f"{item.__name__} lacks {', '.join(missing)}")
    return item
