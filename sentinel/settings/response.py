"""The sections that decide what is done about a verdict."""

from pydantic import Field

from sentinel.settings.section import Section


class Policy(Section):
    period: float = Field(default=10, gt=0, description="Seconds of traffic that make one verdict on a node.")


class Blocking(Section):
    """The limits on `watch --block`."""


class Watch(Section):
    """How `watch` runs."""
