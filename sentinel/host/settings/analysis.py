"""The sections that decide how traffic is read and judged."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from sentinel.host.settings.section import Section

Range = Annotated[
    IPv4Network | IPv6Network, PlainValidator(lambda value: ip_network(str(value).strip(), strict=False))
]


class PluginSettings(Section):
    disabled: tuple[str, ...] = Field(
        default=(), description="Plugins, or single components, that are not loaded."
    )


class CaptureSettings(Section):
    filter: str | None = Field(
        default=None, description="A BPF filter, as for tcpdump. Other packets are ignored."
    )
    max_connections: int = Field(
        default=1_000_000,
        ge=16,
        le=50_000_000,
        description="Open connections kept. Past it, old ones end early.",
    )


class Suppression(Section):
    source: Range | None = Field(default=None, description="The sender's address or range.")
    target: Range | None = Field(default=None, description="The receiver's address or range.")
    label: str | None = Field(default=None, alias="class", description="The class, in any letter case.")

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        if self.source is None and self.target is None and self.label is None:
            raise ValueError("give a source, a target or a class")
        return self


class NetworkSettings(Section):
    home: tuple[Range, ...] = Field(
        default=(), description="Your own ranges. Alerts then state their direction."
    )
    shared: tuple[Range, ...] = Field(
        default=(), description="Ranges with many users behind one address (CDN, proxy, NAT). Never blocked."
    )
    suppress: tuple[Suppression, ...] = Field(
        default=(),
        description="Traffic that raises no incident and stays out of training: source, target, class.",
    )


class IncidentSettings(Section):
    suspicious_after: int = Field(default=3, ge=1, description="Flagged connections that open an incident.")
    malicious_after: int = Field(
        default=6, ge=1, description="Confidently flagged ones that make it malicious."
    )
    confidence: float = Field(default=0.8, ge=0, le=1, description="The confidence that counts as confident.")
    certainty: float = Field(
        default=0.95, ge=0, description="The confidence at which one connection opens one."
    )
    idle: float = Field(default=300, gt=0, description="Seconds without new evidence that end an incident.")
    per_second: int = Field(
        default=200, ge=1, description="New unverified incidents of one class. Past it, they are summed up."
    )
