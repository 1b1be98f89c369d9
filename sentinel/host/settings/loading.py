"""Reads and checks the settings, the plugins' sections included."""

import dataclasses
import difflib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError, create_model
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Component
from sentinel.host.settings.analysis import CaptureSettings, IncidentSettings, NetworkSettings, PluginSettings
from sentinel.host.settings.response import BlockingSettings, PolicySettings, WatchSettings

Overrides = Mapping[str, Mapping[str, Any]]
C = TypeVar("C", bound=Component)
S = TypeVar("S", bound="_PluginChoice")


class _PluginChoice(BaseSettings):
    """The one section that must be known before plugins load."""

    model_config = SettingsConfigDict(
        env_prefix="SENTINEL_", env_nested_delimiter="__", extra="ignore", defer_build=True
    )

    plugins: PluginSettings = Field(default_factory=PluginSettings)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        given = init_settings()
        return InitSettingsSource(cls, given["flags"]), env_settings, InitSettingsSource(cls, given["file"])


class Settings(_PluginChoice):
    capture: CaptureSettings = Field(default_factory=CaptureSettings)
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    incidents: IncidentSettings = Field(default_factory=IncidentSettings)
    policy: PolicySettings = Field(default_factory=PolicySettings)
    blocking: BlockingSettings = Field(default_factory=BlockingSettings)
    watch: WatchSettings = Field(default_factory=WatchSettings)


def disabled_plugins(file: dict[str, Any], overrides: Overrides) -> tuple[str, ...]:
    return _read(_PluginChoice, file, overrides).plugins.disabled


def load_settings(
    file: dict[str, Any],
    overrides: Overrides,
    components: Mapping[str, type[Component]],
    complete: bool,
) -> Settings:
    """The settings, with a dict for each component. `complete` says that every plugin is loaded."""
    sections: dict[str, Any] = dict.fromkeys(components, (dict[str, Any], {}))
    model = create_model("Settings", __base__=Settings, **sections)
    known = list(model.model_fields)
    # A section that is no misspelling may belong to a plugin that is disabled or broken.
    names = [
        name
        for name in [*file, *overrides]
        if complete or difflib.get_close_matches(name, known, cutoff=0.75)
    ]
    _refuse_unknown(names, known, "")
    settings = _read(model, file, overrides)
    for name, component in components.items():
        _refuse_unknown(getattr(settings, name), _options(component), f"{name}.")
    return settings


def configure(component: type[C], values: Mapping[str, Any]) -> C:
    """An instance of the component, whose dataclass fields are its settings."""
    _refuse_unknown(values, _options(component), f"{component.name}.")
    if not values:
        return component()
    with _explained(f"{component.name}."):
        return TypeAdapter(component).validate_python({key: _listed(value) for key, value in values.items()})


def _listed(value: Any) -> Any:
    """The environment holds only text, so a list there is written as JSON."""
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) and value.startswith("[") else value
    return value


def _options(component: type[Component]) -> list[str]:
    fields: Iterable[dataclasses.Field[Any]] = (
        dataclasses.fields(component) if dataclasses.is_dataclass(component) else ()
    )
    return [field.name for field in fields if field.init]


def _read(model: type[S], file: dict[str, Any], overrides: Overrides) -> S:
    # A flag that was not given is None, and must not hide the other sources.
    flags = {name: {k: v for k, v in values.items() if v is not None} for name, values in overrides.items()}
    sources: dict[str, Any] = {"flags": flags, "file": file}
    with _explained(""):
        return model(**sources)


def _refuse_unknown(keys: Iterable[str], known: list[str], prefix: str) -> None:
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            hint = f'Did you mean "{close[0]}"?' if close else f"Known here: {', '.join(known) or 'none'}."
            raise SentinelError(f'Unknown setting "{prefix}{key}". {hint}')


@contextmanager
def _explained(prefix: str) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SentinelError(f"Bad setting: {error}. Write lists in the environment as JSON.") from error
    except ValidationError as error:
        first = error.errors()[0]
        name = prefix + ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise SentinelError(f'Unknown setting "{name}".') from error
        raise SentinelError(f'Bad setting "{name}": {first["msg"]}.') from error
