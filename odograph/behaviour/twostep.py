"""Two-step clustering as a scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from odograph.archive import Contents, Stored
from odograph.arrays import Floats, Ints
from odograph.behaviour.clustering import ClusterParams, Clusters, fit_clusters
from odograph.errors import InputError, expect


class TwoStep(ClusterMixin, BaseEstimator, Stored):
    """SPSS's two-step clustering of continuous and categorical columns, whatever the row order.

    Parameters
    ----------
    n_clusters : None chooses it by BIC and the ratio of merge distances, up to `max_clusters`.
    categorical : names or positions of the categorical columns. By default they are a frame's
        text, boolean and category columns. A missing category is a level of its own.
    max_leaves, branching : the size of the CF tree, and the entries in each of its nodes.
    variance_floor : the share of a column's variance that is added to each cluster's. At SPSS's 1,
        no gap in a continuous column outweighs a categorical column, even one of pure noise.
    check_k : correct the chosen number where a mixture model clearly prefers another, even 1.
    preset : "paper" is SPSS's method exactly: a floor of 1, and no check.

    Attributes
    ----------
    n_clusters_, labels_ : clusters are numbered from 0, largest first.
    cluster_sizes_, cluster_centers_ : the centres are over the continuous columns.
    bic_, merge_distances_ : for 1, 2, ... clusters, and for the merges that leave that many.
    """

    KIND = "two-step clustering"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        categorical: Sequence[str | int] | None = None,
        max_clusters: int = 15,
        max_leaves: int = 512,
        branching: int = 8,
        variance_floor: float = 0.003,
        check_k: bool = True,
        preset: Literal["paper"] | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical = categorical
        self.max_clusters = max_clusters
        self.max_leaves = max_leaves
        self.branching = branching
        self.variance_floor = variance_floor
        self.check_k = check_k
        self.preset = preset
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        expect(self.categorical, list | tuple | np.ndarray | pd.Index | None, "a list of columns")
        expect(self.random_state, Integral | None, "a whole number for random_state")
        if expect(self.preset, str | None, "a preset's name") not in (None, "paper"):
            raise InputError("bad_parameter", 'Set preset to "paper", or leave it out.')
        departures = () if self.preset else (self.variance_floor, self.check_k)
        params = ClusterParams(
            self.n_clusters, self.max_clusters, self.max_leaves, self.branching, *departures
        )
        frame = self._frame(X, reset=True)
        self.categorical_ = self._categorical_positions(frame, isinstance(X, pd.DataFrame))
        self.levels_ = [
            pd.factorize(frame.iloc[:, at].astype(object), sort=True, use_na_sentinel=False)[1]
            for at in self.categorical_
        ]
        rows = self._encode(frame)
        self._adopt(fit_clusters(*rows, params, self.random_state or 0))
        self.labels_ = self.clusters_.predict(*rows)
        return self

    def predict(self, X: Any) -> Ints:
        """The cluster that each row costs least to join. Unseen categories are left out."""
        check_is_fitted(self)
        return self.clusters_.predict(*self._encode(self._frame(X, reset=False)))

    def _adopt(self, clusters: Clusters) -> None:
        self.clusters_ = clusters
        self.n_clusters_ = len(clusters)
        self.cluster_sizes_ = clusters.sizes.astype(np.int64)
        self.cluster_centers_ = clusters.means
        self.bic_ = clusters.bic
        self.merge_distances_ = clusters.merge_distances

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            try:
                X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            except ValueError as error:
                raise InputError("bad_table", str(error)) from error
        elif X.empty:
            raise InputError("no_rows", "Pass at least one row and one column to cluster.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return pd.DataFrame(X)

    def _categorical_positions(self, frame: pd.DataFrame, typed: bool) -> list[int]:
        if self.categorical is None:
            kinds = enumerate(frame.dtypes if typed else [])
            return [at for at, kind in kinds if is_bool_dtype(kind) or not is_numeric_dtype(kind)]
        positions = dict(enumerate(range(frame.shape[1])))
        positions |= {name: at for at, name in enumerate(frame.columns)}
        if unknown := [name for name in self.categorical if name not in positions]:
            raise InputError("unknown_column", f"categorical names no column: {unknown}.")
        return sorted({positions[name] for name in self.categorical})  # type: ignore[index]

    def _encode(self, frame: pd.DataFrame) -> tuple[Floats, Ints]:
        continuous = [at for at in range(frame.shape[1]) if at not in self.categorical_]
        values = frame.iloc[:, continuous].to_numpy(np.float64)
        if not np.isfinite(values).all():
            names = list(frame.columns[continuous][~np.isfinite(values).all(axis=0)])
            raise InputError("not_finite", f"Fill or drop the NaN and inf in columns {names}.")
        codes = np.zeros((len(frame), len(self.categorical_)), np.int64)
        for k, (at, levels) in enumerate(zip(self.categorical_, self.levels_, strict=True)):
            column = frame.iloc[:, at].astype(object)
            codes[:, k] = levels.get_indexer(column.where(column.notna(), np.nan))
        return values, codes

    def contents(self) -> Contents:
        check_is_fitted(self)
        meta, arrays = self.clusters_.contents()
        meta |= {
            "params": self.get_params(),
            "categorical": self.categorical_,
            "levels": [levels.tolist() for levels in self.levels_],
            "columns": list(getattr(self, "feature_names_in_", [])),
        }
        return Contents(meta, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta = contents.meta
        model = cls(**meta["params"])
        model._adopt(Clusters.restore(contents))
        model.categorical_ = meta["categorical"]
        model.levels_ = [pd.Index(levels, dtype=object) for levels in meta["levels"]]
        model.n_features_in_ = len(model.categorical_) + len(model.clusters_.centre)
        if meta["columns"]:
            model.feature_names_in_ = np.array(meta["columns"], object)
        return model
