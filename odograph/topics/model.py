"""One driver's topics: Straub, Zheng and Fisher, sections II-E to II-H."""

from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from odograph.archive import Contents
from odograph.arguments import strict
from odograph.arrays import Floats
from odograph.errors import InputError
from odograph.geo import wrapped_deg
from odograph.ragged import Ragged
from odograph.topics.base import Topics
from odograph.topics.documents import Documents, States, learn_vocabulary, observe, worded
from odograph.topics.evaluation import MEASURES, mean_log
from odograph.topics.forecast import Mixture, forecast
from odograph.topics.signals import SPEED, TIME_OF_DAY
from odograph.trajectories import Trajectories


@strict
class TopicModel(Topics):
    """Topics over a driver's quantised signals, with a mixture of them for each road state.

    `states` is a fitted `DriverModel`, or any whole number for each fix (-1 for none), such as
    the way ids of a match. Without it a `DriverModel` is fitted. Frames join on `state`, `topic`.
    """

    KIND = "topic model"

    documents: Documents
    positions: Floats  # (documents, 2): latitude and longitude

    def fit(self, trajectories: Trajectories, states: States = None) -> Self:
        return self.learn(self._observe(trajectories, states))

    def learn(self, observed: Ragged) -> Self:
        """`fit`, on the result of `observe`. Observing many drivers at once is quicker."""
        observed = worded(observed, self.params)
        self.vocabulary = learn_vocabulary(observed, self.params)
        self.documents = Documents.collect(observed, self.vocabulary)
        self._learn_topics(self.documents.counts)
        vars(self).pop("proportions", None)
        self.positions = _mean_positions(observed, self.documents)
        return self

    @cached_property
    def proportions(self) -> Floats:
        """(documents, topics). Inferring them again costs less than storing them."""
        return self.hdp.mixtures(self.documents.counts)

    def mixtures(self) -> pd.DataFrame:
        """One row per road state and topic, with the topic's `proportion` there."""
        self._check_fitted()
        states, size = self.documents.states, self.proportions.shape[1]
        keys = {"state": np.repeat(states, size), "topic": np.tile(np.arange(size), states.size)}
        return pd.DataFrame({**keys, "proportion": self.proportions.ravel()})

    def maps(self) -> pd.DataFrame:
        """One row per road state: its likeliest `topic` (figure 5), and each signal's likeliest
        bin, as `<signal>_modelled` and `<signal>_empirical` (figure 7)."""
        columns = {**self._state_columns(), "topic": self.proportions.argmax(axis=1)}
        for bins in self.vocabulary.bins:
            modelled = self.proportions @ self.marginals(bins.signal)
            empirical = self.documents.counts @ self.vocabulary.membership(bins.signal)
            columns[f"{bins.signal}_modelled"] = bins.values[modelled.argmax(axis=1)]
            columns[f"{bins.signal}_empirical"] = bins.values[empirical.argmax(axis=1)]
        return pd.DataFrame(columns)

    def speeds_at(self, hour: float) -> pd.DataFrame:
        """One row per road state: the mean `speed_kmh` forecast for a local time of day."""
        states, vocabulary = self._state_columns(), self.vocabulary
        if not 0 <= hour < 24:
            raise InputError("bad_parameter", "hour must be at least 0 and under 24.")
        times, speeds = vocabulary.of(TIME_OF_DAY), vocabulary.of(SPEED)
        then = vocabulary.membership(TIME_OF_DAY)[:, times.index(np.array([hour]))]
        weights, components = self._forecast()
        shares = weights @ (components @ (vocabulary.membership(SPEED) * then))
        return pd.DataFrame({**states, SPEED: shares @ speeds.values / shares.sum(axis=1)})

    def score(self, trajectories: Trajectories, states: States) -> float:
        """The forecast's mean log probability of other trips' words, in states that it knows.

        `states` must number the roads as in `fit`. NaN if the trips use none of them.
        """
        self._check_fitted()
        if states is None:
            raise InputError("invalid_states", "Give the states that the topics were fitted with.")
        counts = self.documents.tally(self._observe(trajectories, states), self.vocabulary)
        return mean_log(self._forecast().at(counts), counts) if counts.nnz else np.nan

    def evaluate(self, trajectories: Trajectories, states: States = None) -> pd.DataFrame:
        """Both measures of these settings, in nats a word, beside the independent baseline.

        Each fits a model of its own without the test words. This one stays as it is.
        """
        observed = self._observe(trajectories, states)
        scores = {name: test(observed, self.params, self.seed) for name, test in MEASURES.items()}
        return pd.DataFrame([{"measure": name, **asdict(score)} for name, score in scores.items()])

    def contents(self) -> Contents:
        meta, arrays = super().contents()
        documents = self.documents
        own = {
            "states": documents.states,
            "visits": documents.visits.astype(np.int32),
            "offsets": documents.counts.indptr.astype(np.int32),
            "words": documents.counts.indices.astype(np.int16),
            "counts": documents.counts.data.astype(np.int32),
            "positions": self.positions,
        }
        meta |= {"trips": documents.trips, "irregularity": documents.irregularity}
        return Contents(meta, {**arrays, **own})

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        model, (meta, arrays) = super().restore(contents), contents
        shape = arrays["states"].size, len(model.vocabulary)
        counts = csr_array((arrays["counts"], arrays["words"], arrays["offsets"]), shape)
        model.documents = Documents(
            arrays["states"], counts, arrays["visits"], meta["trips"], meta["irregularity"]
        )
        model.positions = arrays["positions"]
        return model

    def _observe(self, trajectories: Trajectories, states: States) -> Ragged:
        if states is None and trajectories.trips["driver_id"].nunique() > 1:
            detail = "Give one driver's trips, or use FleetTopics to compare drivers."
            raise InputError("several_drivers", detail)
        return observe(trajectories, states, self.params)

    def _forecast(self) -> Mixture:
        fitted = Mixture(self.proportions, self.hdp.topics)
        return forecast(fitted, self.documents, self.vocabulary, self.params)

    def _state_columns(self) -> dict[str, Any]:
        self._check_fitted()
        documents, (lat, lon) = self.documents, self.positions.T
        seen = {"fixes": documents.lengths, "visits": documents.visits}
        return {"state": documents.states, "lat": lat, "lon": lon, **seen}


def _mean_positions(observed: Ragged, documents: Documents) -> Floats:
    rows, lengths = documents.rows(observed["state"]), documents.lengths
    anchor = np.empty(lengths.size)  # any longitude in the state, for the antimeridian's sake
    anchor[rows] = observed["lon"]
    east = np.bincount(rows, wrapped_deg(observed["lon"] - anchor[rows])) / lengths
    return np.column_stack(
        [np.bincount(rows, observed["lat"]) / lengths, wrapped_deg(anchor + east)]
    )
