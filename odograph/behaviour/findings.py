"""What reports and comparisons of behaviour models hold."""

from dataclasses import asdict, dataclass
from typing import Any

SPAN_BIN_S = 4


@dataclass(frozen=True)
class ClusterProfile:
    id: int
    name: str
    share: float
    mean_speed_kmh: float
    speeding_share: float | None  # of its slices with a known limit
    known_limit_share: float
    label_shares: dict[str, float]  # by each slice's own rule
    feature_means: dict[str, float]


@dataclass(frozen=True)
class Clustering:
    """`shuffled_silhouette` comes from a refit on inputs that were each shuffled alone."""

    name: str
    inputs: list[str]
    k: int
    smallest_share: float
    silhouette: float | None
    shuffled_silhouette: float | None
    clusters: list[ClusterProfile]


@dataclass(frozen=True)
class Sequencing:
    time_shares: dict[str, float]
    transitions: dict[str, dict[str, int]]  # from a slice's label to the next one's
    flicker: float  # the share of slices that differ from two like neighbours
    flicker_unsequenced: float


@dataclass(frozen=True)
class MeasureSummary:
    """Shares of all slices."""

    measure: str
    abnormal_share: float
    compared_with: dict[str, float]
    not_measurable: dict[str, float]


@dataclass(frozen=True)
class FeatureRank:
    feature: str
    rank: int
    score: float  # 1 if it came first in all six analyses, near 0 if last
    used: bool


@dataclass(frozen=True)
class SliceCount:
    fix_count: int
    span_s: int  # the lower end of a bin of `SPAN_BIN_S`
    slices: int


@dataclass(frozen=True)
class Report:
    """Every figure describes the `slices` slices that the report was made from."""

    slices: int
    levels: list[Clustering]
    kmeans: Clustering
    labels: Sequencing
    abnormal_share: float
    measures: list[MeasureSummary]
    feature_rankings: list[FeatureRank]
    slices_by_fixes_and_span: list[SliceCount]
    slices_dropped: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return asdict(self)


@dataclass(frozen=True)
class Comparison:
    """Two models on the same slices. Pairs hold the first model's value, then the second's."""

    slices: int
    same_label_share: float
    same_abnormal_share: float  # always 1: no verdict depends on a behaviour model
    abnormal_shares: tuple[float, float]
    cluster_counts: dict[str, tuple[int, int]]
    adjusted_rand: dict[str, float]  # 1: the same clusters, whatever their numbers; 0: chance
    changed_params: dict[str, tuple[Any, Any]]
