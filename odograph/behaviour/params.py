"""The settings of a behaviour model."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from odograph.arguments import strict
from odograph.errors import InputError, require
from odograph.feature_extraction.catalogue import FEATURE_NAMES

PAPER_MAIN = ("speed_hr14", "speed_gamr")
PAPER_SUPPLEMENTARY = (
    "speed_rl03",
    "acceleration_rl03",
    "turn_rate_rl03",
    "speed_hr08",
    "speed_mmr",
    "turn_rate_rsr",
    "speed_ar1",
    "acceleration_ar1",
)


@strict
@dataclass(frozen=True)
class BehaviourParams:
    """Georgiou, Pelekis and Theodoridis, section 3.5, then our additions to it."""

    main_features: tuple[str, ...] = PAPER_MAIN  # TSL1's inputs
    supplementary_features: tuple[str, ...] = PAPER_SUPPLEMENTARY  # TSL3's, through PCA
    pca_factors: int = 2
    max_clusters: int = 15
    max_clustered: int = 20_000  # slices that the cascade is fitted on
    max_slices: int = 200_000  # slices, in whole trips, that those are drawn from

    cross_spen: bool = True  # TSL2 has a cluster for each TSL1 cluster and `spen`, however rare
    words_from: Literal["slice", "cluster"] = "slice"
    persistence_mps: float = 1.5  # how far slices may stray from a label before it changes

    def __post_init__(self) -> None:
        for name in ("main_features", "supplementary_features"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        unknown = sorted(set(self.features) - set(FEATURE_NAMES))
        rules = {
            f"these are not features of the catalogue: {unknown}": not unknown,
            "name at least one main feature": len(self.main_features) > 0,
            "name no feature twice in a list": all(
                len(set(names)) == len(names)
                for names in (self.main_features, self.supplementary_features)
            ),
            "words_from is 'slice' or 'cluster'": self.words_from in ("slice", "cluster"),
            "1 <= max_clusters <= 40": 1 <= self.max_clusters <= 40,
            "0 <= pca_factors <= 138": 0 <= self.pca_factors <= len(FEATURE_NAMES),
            "1 <= max_clustered <= 200,000": 1 <= self.max_clustered <= 200_000,
            "1 <= max_slices <= 2,000,000": 1 <= self.max_slices <= 2_000_000,
            "0 <= persistence_mps <= 100": 0 <= self.persistence_mps <= 100,
        }
        require("Behaviour parameters", rules)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.main_features + self.supplementary_features))

    def as_paper(self) -> "BehaviourParams":
        """The same, without our departures."""
        return replace(self, **_PRESETS["paper"])

    @staticmethod
    def preset(name: Literal["default", "paper"], **changes: Any) -> "BehaviourParams":
        if name not in _PRESETS:
            raise InputError("bad_parameter", f"The preset is 'default' or 'paper', not {name!r}.")
        return BehaviourParams(**_PRESETS[name] | changes)


_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"cross_spen": False, "words_from": "cluster", "persistence_mps": 0.0},
}


def upgraded(values: dict[str, Any]) -> dict[str, Any]:
    """Stored parameters of the first release: without its thresholds, and within today's bounds."""
    most = {"pca_factors": len(FEATURE_NAMES), "max_clustered": 200_000, "persistence_mps": 100}
    kept = {f.name: values[f.name] for f in fields(BehaviourParams) if f.name in values}
    return kept | {name: min(kept[name], top) for name, top in most.items() if name in kept}
