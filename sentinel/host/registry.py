"""Finds the installed plugins and what each of them brings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

import pluggy

from sentinel.core.errors import PluginError
from sentinel.host import hookspecs
from sentinel.host.contracts import Component
from sentinel.host.hooks import COMMANDS, KINDS, Hooks, call_hook

RESERVED = "plugins", "capture", "network", "incidents", "policy", "blocking", "watch"
"""The host's own sections of the settings."""


@dataclass(eq=False)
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


class Registry:
    """Loads every `sentinel` entry point, then `extra`. A failure is recorded, never raised.

    One call of a hook runs every plugin, and pluggy does not say whose result or error is whose. So the
    plugins join the calls one at a time, and each is credited, or blamed, with what changes.
    """

    def __init__(self, disabled: Iterable[str] = (), extra: Mapping[str, object] | None = None) -> None:
        self.components: list[type[Component]] = []
        """Like `commands`, in the order in which the hooks gave them."""
        self.commands: list[Callable[..., None]] = []
        self._owners: dict[object, Plugin] = {}
        self._hooks: dict[Plugin, Hooks] = {}
        self._manager = pluggy.PluginManager("sentinel")
        self._manager.add_hookspecs(hookspecs)

        loaders = _find_plugins(extra or {})
        self.plugins = list(loaders)
        for plugin, load in loaders.items():
            plugin.disabled = plugin.name in disabled
            if not plugin.disabled:
                with self._skipped_on_error(plugin):
                    self._hooks[plugin] = Hooks(plugin.name, load(), self._manager)
        # pluggy calls the last registered first. Two distributions may give their plugins one name.
        for number, (plugin, hooks) in enumerate(reversed(list(self._hooks.items()))):
            with self._skipped_on_error(plugin):
                self._manager.register(hooks, f"{plugin.name} ({number})")
                self._manager.check_pending()
        # Wrappers join last, so that what they make of another's sound result is their own doing.
        waiting = sorted(self._hooks, key=lambda plugin: self._hooks[plugin].has_wrapper)
        while waiting:
            with self._skipped_on_error(plugin := waiting.pop(0)):
                self._join(plugin, [self._hooks[other] for other in waiting])
        for component in self.components:
            self._owners[_identity(component)].components.append(component)
        for command in self.commands:
            self._owners[_identity(command)].commands.append(command)

    @property
    def complete(self) -> bool:
        """Whether everything installed is in use: no plugin is off or broken, and no wrapper left any out."""
        in_use = set(map(_identity, [*self.components, *self.commands]))
        return in_use == set(self._owners) and len(self._hooks) == len(self.plugins)

    def _join(self, plugin: Plugin, left_out: list[Hooks]) -> None:
        """Call the hooks with this plugin among the others. If that fails, nothing has changed."""
        components = [
            item for hook in KINDS for item in call_hook(self._manager.subset_hook_caller(hook, left_out))
        ]
        commands = call_hook(self._manager.subset_hook_caller(COMMANDS, left_out))
        holders = dict.fromkeys(RESERVED, "sentinel")
        holders |= {item.name: self._owners[_identity(item)].name for item in self.components}
        names = set(RESERVED)
        for name in (item.name for item in components):
            if name in names:
                holder = holders.get(name, plugin.name)
                raise PluginError(f'the name "{name}" is taken by the plugin "{holder}"')
            names.add(name)
        self._owners = dict.fromkeys(map(_identity, [*components, *commands]), plugin) | self._owners
        self.components, self.commands = components, commands

    @contextmanager
    def _skipped_on_error(self, plugin: Plugin) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            worded = isinstance(error, PluginError | pluggy.PluginValidationError)
            plugin.error = str(error) if worded else repr(error)
            if (hooks := self._hooks.pop(plugin, None)) and self._manager.is_registered(hooks):
                self._manager.unregister(hooks)


def _find_plugins(extra: Mapping[str, object]) -> dict[Plugin, Callable[[], object]]:
    """Each with what imports it. Ours come first, so that a name clash costs the newcomer its place."""
    points = sorted(
        entry_points(group="sentinel"), key=lambda p: (not p.dist or p.dist.name != "sentinel-ids", p.name)
    )
    installed = {Plugin(p.name, f"{p.dist.name} {p.dist.version}" if p.dist else ""): p.load for p in points}
    return {**installed, **{Plugin(name): _given(module) for name, module in extra.items()}}


def _given(module: object) -> Callable[[], object]:
    return lambda: module


def _identity(item: Any) -> object:
    """The same for a class or function that a wrapper makes anew each time it runs."""
    return item.__module__, item.__qualname__, getattr(item, "name", item.__name__)
