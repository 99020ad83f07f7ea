"""The settings of a behaviour model."""

from dataclasses import astuple, dataclass, replace
from typing import Any, Literal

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


@dataclass(frozen=True)
class BehaviourParams:
    """Georgiou, Pelekis and Theodoridis, section 3.5, then our additions to it."""

    main_features: tuple[str, ...] = PAPER_MAIN  # TSL1's inputs
    supplementary_features: tuple[str, ...] = PAPER_SUPPLEMENTARY  # TSL3's, through PCA
    pca_factors: int = 2
    max_clusters: int = 15
    max_clustered: int = 20_000  # slices that the cascade is fitted on
    max_slices: int = 200_000  # slices, in whole trips, that the norms are taken from

    cross_spen: bool = True  # TSL2 has a cluster for each TSL1 cluster and `spen`, however rare
    words_from: Literal["slice", "cluster"] = "slice"
    persistence_mps: float = 1.5  # how far slices may stray from a label before it changes

    min_passes: int = 8  # for a place to have its own norm
    min_slices: int = 100  # for a kind of road to have one
    min_drivers: int = 3  # for either
    # Nothing below these is abnormal, however gently everyone else drives.
    least_excess_mps: float = 2.2  # over the limit, or over the usual speed at a place
    least_excess_share: float = 0.1
    least_speed_mps: float = 13.9
    least_acceleration_mps2: float = 2.7
    least_braking_mps2: float = 3.0
    least_cornering_mps2: float = 4.5

    def __post_init__(self) -> None:
        for name in ("main_features", "supplementary_features"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        unknown = sorted(set(self.features) - set(FEATURE_NAMES))
        numbers = [value for value in astuple(self) if not isinstance(value, str | tuple)]
        least = (self.least_acceleration_mps2, self.least_braking_mps2, self.least_cornering_mps2)
        rules = {
            f"these are not features of the catalogue: {unknown}": not unknown,
            "name at least one main feature": len(self.main_features) > 0,
            "every number must be from 0 to 2,000,000": all(0 <= n <= 2_000_000 for n in numbers),
            "name no feature twice in a list": all(
                len(set(names)) == len(names)
                for names in (self.main_features, self.supplementary_features)
            ),
            "least_excess_mps and the least accelerations must be above 0": (
                min(self.least_excess_mps, *least) > 0
            ),
            "words_from is 'slice' or 'cluster'": self.words_from in ("slice", "cluster"),
            "1 <= max_clusters <= 40": 1 <= self.max_clusters <= 40,
            "max_clustered must be above 0": self.max_clustered > 0,
            "max_slices must be above 0": self.max_slices > 0,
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
