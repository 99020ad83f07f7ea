"""Prometheus metrics. They name no fleet, vehicle or place."""

from collections.abc import Iterator

from prometheus_client import REGISTRY, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app.services import status

_REQUESTS = Histogram(
    "odograph_request_seconds",
    "Time to answer an HTTP request, in this process.",
    ["operation", "status"],
    buckets=[0.005, 0.02, 0.1, 0.5, 2, 10, 60],
)


def observe(operation: str, http_status: int, seconds: float) -> None:
    _REQUESTS.labels(operation, http_status).observe(seconds)


class _Service(Collector):
    """The state of the whole service, read at each scrape."""

    def describe(self) -> list[Metric]:
        return []

    def collect(self) -> Iterator[Metric]:
        health = status.health()
        up = GaugeMetricFamily("odograph_up", "Whether a part answers.", labels=["part"])
        for part, answers in health.items():
            up.add_metric([part], answers)
        yield up
        if health["database"]:
            for name, value in status.read()._asdict().items():
                yield GaugeMetricFamily(f"odograph_{name}", status.MEANINGS[name], value)


REGISTRY.register(_Service())
