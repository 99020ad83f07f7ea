"""The settings of feature selection."""

from dataclasses import dataclass

from odograph.arguments import strict
from odograph.errors import require


@strict
@dataclass(frozen=True)
class SelectionParams:
    """The sizes are those of Georgiou et al.; the rest is what their paper leaves open."""

    shortlist: int = 31
    max_main: int = 4
    supplementary: int = 8
    max_clusters: int = 8
    max_correlation: float = 0.95  # a column this like a better one is not shortlisted
    min_cluster_share: float = 0.02  # a few outliers are not a cluster
    tolerance: float = 0.15  # the share of the best score that a further main feature may cost
    ranking_rows: int = 10_000
    search_rows: int = 1_000

    def __post_init__(self) -> None:
        rules = {
            "1 <= max_main <= 12": 1 <= self.max_main <= 12,
            "max_main <= shortlist <= 200": self.max_main <= self.shortlist <= 200,
            "0 <= supplementary <= 200": 0 <= self.supplementary <= 200,
            "2 <= max_clusters <= 20": 2 <= self.max_clusters <= 20,
            "0 < max_correlation <= 1": 0 < self.max_correlation <= 1,
            "0 <= min_cluster_share <= 0.5": 0 <= self.min_cluster_share <= 0.5,
            "0 <= tolerance <= 1": 0 <= self.tolerance <= 1,
            "50 <= search_rows <= 5,000": 50 <= self.search_rows <= 5_000,
            "search_rows <= ranking_rows <= 200,000": (
                self.search_rows <= self.ranking_rows <= 200_000
            ),
        }
        require("Selection parameters", rules)
