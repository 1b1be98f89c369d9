"""The sections that decide what is done about a verdict."""

from pathlib import Path

from pydantic import Field

from sentinel.host.settings.analysis import Range
from sentinel.host.settings.section import Section

YEAR = 365 * 86400


class PolicySettings(Section):
    period: float = Field(default=10, gt=0, description="Seconds of traffic that make one verdict on a node.")
    wait: float = Field(default=10, gt=0, le=YEAR, description="Seconds that a node stays Waiting.")
    block: float = Field(default=600, gt=0, le=YEAR, description="Seconds of an address's first block.")
    growth: float = Field(
        default=4, ge=1, le=1000, description="How many times longer each further block is."
    )
    longest: float = Field(
        default=7 * 86400, gt=0, le=YEAR, description="Seconds beyond which blocks stop growing."
    )
    memory: float = Field(
        default=7 * 86400, ge=0, description="Seconds after a block's end that it counts against a node."
    )
    store: Path | None = Field(
        default=None,
        description="The node store. Default: nodes.db in /var/lib/sentinel if you can write there, "
        "or else in your state folder.",
    )


class BlockingSettings(Section):
    """The limits on `watch --block`."""

    allow: tuple[Range, ...] = Field(default=(), description="Addresses and ranges that are never blocked.")
    per_minute: int = Field(
        default=20, ge=1, description="New blocks a minute. Past it, sentinel only alerts."
    )


class WatchSettings(Section):
    """How `watch` runs."""

    buffer: int = Field(
        default=128, ge=4, le=2048, description="MiB in which the kernel keeps packets until they are read."
    )
    promiscuous: bool = Field(
        default=True, description="Also take frames meant for other hosts, as a mirror port needs."
    )
    log_delay: float = Field(
        default=75, ge=0, description="Seconds for which a busy log's records are held, to be put in order."
    )
    records_size: float = Field(default=1024, gt=0, description="MiB that `--records` may fill.")
    records_every: float = Field(
        default=300, gt=0, description="Seconds after which a records file is closed."
    )
    metrics_port: int | None = Field(
        default=None, ge=1, le=65535, description="Serve Prometheus metrics here."
    )
    metrics_address: str = Field(default="127.0.0.1", description="The address that the metrics listen on.")
