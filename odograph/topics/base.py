"""What a driver's topic model and a fleet's share: settings, a vocabulary and the topics."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from odograph.archive import Contents, Stored
from odograph.arguments import strict
from odograph.arrays import Floats
from odograph.errors import InputError
from odograph.topics.hdp import Hdp
from odograph.topics.params import TopicParams
from odograph.topics.vocabulary import Vocabulary


@strict
class Topics(Stored):
    """Keywords change fields of `TopicParams` or `HdpParams`."""

    vocabulary: Vocabulary
    hdp: Hdp

    def __init__(
        self,
        params: TopicParams | None = None,
        *,
        preset: str = "default",
        seed: int = 0,
        **changes: Any,
    ) -> None:
        self.params = (params or TopicParams()).changed(preset, **changes)
        self.seed = seed

    def topics(self) -> pd.DataFrame:
        """One row per topic: its `share` of the fixes, and each signal's likeliest value."""
        self._check_fitted()
        likeliest = {
            bins.signal: bins.values[self.marginals(bins.signal).argmax(axis=1)]
            for bins in self.vocabulary.bins
        }
        shares = self.hdp.shares
        frame = pd.DataFrame({"topic": np.arange(shares.size), "share": shares, **likeliest})
        frame.loc[shares == 0, list(likeliest)] = np.nan
        return frame

    def topic_words(self) -> pd.DataFrame:
        """One row per topic and word: the word's signals and its `probability` (figure 5)."""
        self._check_fitted()
        topics = pd.DataFrame({"topic": np.arange(len(self.hdp.topics))})
        frame = topics.merge(self.vocabulary.frame(), how="cross")
        return frame.assign(probability=self.hdp.topics.ravel())

    def marginals(self, signal: str) -> Floats:
        """(topics, bins): each topic's distribution of one signal."""
        self._check_fitted()
        return self.hdp.topics @ self.vocabulary.membership(signal)

    def contents(self) -> Contents:
        self._check_fitted()
        params, vocabulary = self.params.to_json(), self.vocabulary.to_json()
        meta = {"params": params, "seed": self.seed, "vocabulary": vocabulary}
        totals = {"word_totals": self.hdp.word_totals, "table_totals": self.hdp.table_totals}
        return Contents(meta, totals)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        model = cls(TopicParams.from_json(meta["params"]), seed=meta["seed"])
        model.vocabulary = Vocabulary.from_json(meta["vocabulary"])
        model.hdp = Hdp(model.params.hdp, arrays["word_totals"], arrays["table_totals"])
        return model

    def _learn_topics(self, counts: csr_array) -> None:
        """From (documents, words) of `vocabulary`."""
        self.hdp = Hdp.fit(counts, self.params.hdp, np.random.default_rng(self.seed))

    def _check_fitted(self) -> None:
        if not hasattr(self, "hdp"):
            raise InputError("not_fitted", f"Call fit on this {type(self).__name__} first.")
