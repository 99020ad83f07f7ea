"""A fleet's behaviour model: the cascade of clusters, and each slice's label."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.archive import Contents, Stored
from odograph.arguments import strict
from odograph.arrays import Array
from odograph.behaviour.cascade import LEVELS, Cascade
from odograph.behaviour.clustering import Clusters
from odograph.behaviour.findings import Comparison, Report
from odograph.behaviour.labels import assign, readable
from odograph.behaviour.observations import matrix_of, observe, observe_blocks
from odograph.behaviour.params import BehaviourParams, upgraded
from odograph.behaviour.sampling import chosen_trips, sample_rows, sample_trips
from odograph.blocks import collect
from odograph.errors import InputError, expect
from odograph.events.review import Review
from odograph.ragged import Ragged
from odograph.scoring import ScoreModel, ScoreParams
from odograph.scoring.verdicts import judge_slices, worded
from odograph.slicing.result import Slices, checked_slices
from odograph.slicing.result import readable as readable_slices


@strict
class BehaviourModel(Stored):
    """Georgiou, Pelekis and Theodoridis, "Driver behaviour profiling based on trajectory
    analytics", with labels in words. It describes motion, and judges nobody.

    `fit`, `label` and `report` take slices, and their features if those are at hand. A
    service keeps `observe(slices)` instead, and calls `fit_observed` and `assign`.
    """

    KIND = "behaviour model"
    FORMAT = 2
    cascade: Cascade
    slices_used: int

    def __init__(
        self,
        params: BehaviourParams | None = None,
        *,
        preset: Literal["default", "paper"] | None = None,
        seed: int = 0,
    ) -> None:
        if preset and params:
            detail = "Give either params or a preset. BehaviourParams.preset() combines them."
            raise InputError("bad_parameter", detail)
        self.params = params or BehaviourParams.preset(preset or "default")
        self.seed = seed

    def __repr__(self) -> str:
        if not hasattr(self, "cascade"):
            return "<behaviour model, not fitted>"
        counts = [len(level) for level in self.cascade.levels]
        return f"<behaviour model of {self.slices_used:,} slices, with {counts} clusters>"

    def fit(self, slices: Slices | Iterable[Slices], features: ArrayLike | None = None) -> Self:
        """Fit on slices, or on any number of batches of them in bounded memory."""
        if features is not None and not isinstance(slices, Slices):
            raise InputError(
                "bad_features", "Features go with one set of slices, not with batches."
            )
        batches = [slices] if isinstance(slices, Slices) else slices
        return self.fit_observed(self._observed_to_fit(batch, features) for batch in batches)

    def fit_observed(self, batches: Iterable[Ragged]) -> Self:
        """Fit on batches of `observe(slices)`, in any order or division."""
        sample = sample_trips(batches, self.params.max_slices, self.seed)
        self.slices_used = sample.rows
        if sample.rows:
            clustered = sample_rows(sample, self.params.max_clustered, self.seed)
            self.cascade = Cascade.fit(clustered, self.params, self.seed)
        else:
            self.cascade = Cascade(self.params, np.zeros((1, 0)), (), ())
        return self

    def observe(self, slices: Slices, features: ArrayLike | None = None) -> Ragged:
        """What `assign` takes, with the features that this model clusters on."""
        return observe(slices, features, self.params.features)

    def assign(self, observed: Ragged, after: Ragged | None = None) -> Ragged:
        """Labels as compact numbers, which `readable` words.

        To continue trips under way, pass as `after` the labels they have, or just the last of each.
        """
        self._require_fit()
        return assign(self.cascade, observed, after)

    def label(
        self,
        slices: Slices,
        features: ArrayLike | None = None,
        *,
        speed_unit: Literal["km/h", "mph"] = "km/h",
        scoring: ScoreParams | None = None,
        review: Review | None = None,
        standard: ScoreModel | None = None,
        timezone: str | None = None,
    ) -> pd.DataFrame:
        """A row per slice: its keys, time, place and speed, its labels, and whether it is abnormal.

        That verdict does not depend on this model. It is that of `scorecards`, whose arguments the
        last four are: by the monthly standards of these slices' trips, or by one frozen `standard`.
        """
        blocks = observe_blocks(slices, features, self.params.features)
        labels, table = collect(map(self.assign, blocks), len(slices)), slices.table
        described = readable_slices(table)
        shown = ["start", "end", "lat", "lon", "weight_s", "mean_speed_mps", "limit_mps"]
        named = pd.Categorical(self.cascade.names(1)).take(labels["tsl2"], allow_fill=True)
        columns = {
            "slice": table.numbers(),
            **{name: described[name] for name in (*shown, "speeding")},
            **readable(labels),
            **worded(judge_slices(slices, scoring, review, standard, timezone), speed_unit),
            "tsl2_name": named,
        }
        return slices.trajectories.keyed(table.group, columns)

    def report(
        self, slices: Slices, features: ArrayLike | None = None, verdicts: Ragged | None = None
    ) -> Report:
        """Clusters, their quality, labels and abnormal shares, as the model finds these slices.

        `verdicts` are those of `judge_slices`, if they are at hand.
        """
        from odograph.behaviour.report import report

        self._require_fit()
        verdicts = judge_slices(slices) if verdicts is None else verdicts
        return report(self.cascade, self.seed, slices, features, verdicts)

    def compare(
        self, other: "BehaviourModel", slices: Slices, verdicts: Ragged | None = None
    ) -> Comparison:
        """How far another model agrees with this one on these slices."""
        expect(other, BehaviourModel, "another model")
        from odograph.behaviour.report import compare

        self._require_fit()
        other._require_fit()
        verdicts = judge_slices(slices) if verdicts is None else verdicts
        return compare((self.cascade, other.cascade), (self.seed, other.seed), slices, verdicts)

    def _observed_to_fit(self, slices: Slices, features: ArrayLike | None) -> Ragged:
        """Only of the trips that could be in the sample."""
        table = checked_slices(slices).table
        if len(slices) > self.params.max_slices:
            keep = np.isin(table.group, chosen_trips(table, self.params.max_slices, self.seed))
            features = None if features is None else matrix_of(slices, features)[keep]
            slices = slices.where(keep)
        return collect(observe_blocks(slices, features, self.params.features), len(slices))

    def _require_fit(self) -> None:
        if not hasattr(self, "cascade"):
            raise InputError("not_fitted", "Call fit(slices) on this behaviour model first.")

    def contents(self) -> Contents:
        self._require_fit()
        meta: dict[str, Any] = {"params": asdict(self.params), "seed": self.seed}
        meta["slices_used"] = self.slices_used
        arrays = {"projection": self.cascade.projection}
        fitted = zip(LEVELS, self.cascade.levels, self.cascade.profiles, strict=False)
        for name, level, profiles in fitted:
            meta[name], own = level.contents()
            arrays |= _prefixed(name, own) | {f"profiles.{name}": profiles}
        return Contents(meta, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        model = cls(BehaviourParams(**meta["params"]), seed=meta["seed"])
        model.slices_used = meta["slices_used"]
        profiles = _under("profiles", arrays)
        levels = tuple(Clusters.restore(Contents(meta[n], _under(n, arrays))) for n in profiles)
        model.cascade = Cascade(model.params, arrays["projection"], levels, (*profiles.values(),))
        return model

    @classmethod
    def upgrade(cls, contents: Contents, format: int) -> Self:
        """Format 1 also held norms and thresholds of its own for abnormal driving."""
        meta = contents.meta | {"params": upgraded(contents.meta["params"])}
        return cls.restore(Contents(meta, contents.arrays))


def _prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {n.partition(".")[2]: a for n, a in arrays.items() if n.startswith(f"{prefix}.")}
