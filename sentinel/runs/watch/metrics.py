"""Prometheus metrics. No address is a label, so forged sources cannot multiply the series."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sentinel.core.errors import SentinelError
from sentinel.host.settings.response import WatchSettings
from sentinel.runs.watch.activity import DROPPED, State

MAIN_COUNTS = {
    "packets": ("sentinel_packets", "Packets read."),
    DROPPED: ("sentinel_dropped_packets", "Packets that found the capture buffer full."),
    "connections": ("sentinel_connections", "Connections seen."),
}


@contextmanager
def serve_metrics(state: State, settings: WatchSettings) -> Iterator[None]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Figures(state))
    assert settings.metrics_port
    try:
        server, _ = start_http_server(settings.metrics_port, settings.metrics_address, registry)
    except OSError as error:
        raise SentinelError(
            f"Cannot serve metrics on {settings.metrics_address}, port {settings.metrics_port}: "
            f"{error.strerror}. Choose another port."
        ) from error
    with server:
        try:
            yield
        finally:
            server.shutdown()


class _Figures(Collector):
    def __init__(self, state: State) -> None:
        self._state = state

    def collect(self) -> Iterator[Metric]:
        state, counts = self._state, dict(self._state.counts)
        for key, (name, meaning) in MAIN_COUNTS.items():
            yield CounterMetricFamily(name, meaning, counts.pop(key, 0))
        events = {(name,): count for name, count in counts.items()}
        failures = {(name,): count for name, count in state.failures().items()}
        yield _labelled("sentinel_events", "Skips, evictions and other counts.", ["what"], events)
        yield _labelled("sentinel_failures", "Missed messages and failed rounds.", ["action"], failures)
        yield _labelled("sentinel_alerts", "Alerts.", ["class", "verdict"], {**state.activity.alerts})
        yield CounterMetricFamily("sentinel_model_changes", "Models taken up.", state.models.changes)
        yield GaugeMetricFamily("sentinel_open_incidents", "Open incidents.", len(state.responder.incidents))
        yield GaugeMetricFamily("sentinel_blocks", "Blocks in force.", len(state.responder.blocks))


def _labelled(name: str, meaning: str, labels: list[str], values: dict[Any, int]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
