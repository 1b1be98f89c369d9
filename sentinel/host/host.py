"""The plugin host: settings and plugins, joined into configured components."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Learner
from sentinel.host.registry import Registry
from sentinel.host.settings import Settings, configure, disabled_plugins, load_settings, read_settings

log = logging.getLogger(__name__)


class Host:
    """Loads settings and plugins.

    `overrides` outrank the environment and the settings file, and have the file's shape:
    `Host({"incidents": {"idle": 60}})`. `plugins` adds plugins that are not installed.
    A `sentinel.toml` in the working folder is refused unless it is harmless, trusted, or named as `config`.
    """

    def __init__(
        self,
        overrides: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        config: Path | None = None,
        plugins: Mapping[str, object] | None = None,
    ) -> None:
        file = read_settings(config)
        file.announce()
        disabled = disabled_plugins(file.values, overrides or {})
        registry = Registry(disabled, plugins)
        self.plugins = registry.plugins
        for plugin in self.plugins:
            if plugin.error:
                log.warning('The plugin "%s" was skipped: %s', plugin.name, plugin.error)
        components = {item.name: item for item in registry.components}
        self._components = {name: item for name, item in components.items() if name not in disabled}
        self.settings: Settings = load_settings(file.values, overrides or {}, components, registry.complete)

    def classes(self, kind: Any) -> dict[str, type[Any]]:
        """The classes of one kind of component, by name."""
        return {name: item for name, item in self._components.items() if issubclass(item, kind)}

    def create(self, kind: Any, name: str, **options: Any) -> Any:
        """A new instance with its settings, which `options` outrank."""
        known = self.classes(kind)
        if name not in known:
            raise SentinelError(
                f'There is no {kind.__name__.lower()} "{name}". Choose from: {", ".join(known) or "none"}.'
            )
        return configure(known[name], {**getattr(self.settings, name), **options})

    def default_learner(self) -> str:
        """The name of the first learner that declares itself the default."""
        known = self.classes(Learner)
        for name, learner in known.items():
            if learner.is_default:
                return name
        others = f", or give `train` one of: {', '.join(known)}" if known else ""
        raise SentinelError(f"The default learner is not loaded. Take it out of plugins.disabled{others}.")

    def create_all(self, kind: Any) -> list[Any]:
        return [self.create(kind, name) for name in self.classes(kind)]
