"""Unsupervised feature selection: rank, shortlist, then search."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.arrays import Array, Floats, Ints
from odograph.errors import InputError, expect
from odograph.feature_extraction import CATALOGUE, FEATURE_NAMES, feature_matrix
from odograph.feature_extraction.catalogue import UNKNOWN
from odograph.feature_selection import criteria
from odograph.feature_selection.fractal import fractal_analysis
from odograph.feature_selection.params import SelectionParams
from odograph.feature_selection.search import search_subsets
from odograph.hashing import row_hashes
from odograph.slicing import Slices

MIN_ROWS = 50
MAX_COLUMNS = 1_000
_CODES = {feature.name for feature in CATALOGUE if feature.categorical}

Table: TypeAlias = pd.DataFrame | Slices | Array


@dataclass(frozen=True)
class Selection:
    """What `select_features` found. A behaviour model takes `main` and `supplementary`.

    `ranking` has a row per usable column, best first: each measure (more is better), its rank
    under each of the six analyses, their `mean_rank`, and its `role`. `trials` has a row per
    subset that was clustered. `clusters`, `silhouette` and `fisher` are those of `main`; one
    cluster means that the data show no groups.
    """

    main: tuple[str, ...]
    supplementary: tuple[str, ...]
    shortlist: tuple[str, ...]
    clusters: int
    silhouette: float
    fisher: float
    intrinsic_dimension: float
    rows: int  # that the ranking rests on
    excluded: dict[str, str]  # column: why
    ranking: pd.DataFrame
    trials: pd.DataFrame

    def __repr__(self) -> str:
        return f"<selection of {', '.join(self.main)}, and {len(self.supplementary)} more>"


@strict
def select_features(
    data: Table | Iterable[Table],
    columns: Sequence[str] | None = None,
    params: SelectionParams | None = None,
    *,
    seed: int = 0,
) -> Selection:
    """Choose the columns in which the rows form the clearest groups, with no labels.

    `data` is slices, a data frame, a matrix, or any number of batches of one of them. By default
    a frame gives its 138 features if it has them, and otherwise every numeric column. Rows are
    sampled by their content, so memory is bounded and their order does not matter.
    """
    params, rng = params or SelectionParams(), np.random.default_rng(seed)
    names, z, excluded = _prepare(data, columns, params, seed)
    dimension, ranking = _rank(z, rng)
    shortlist = _shortlist(z, ranking.index.tolist(), params)
    best, others, trials = search_subsets(z[: params.search_rows], shortlist, params, rng)

    def named(numbers: Iterable[int]) -> tuple[str, ...]:
        return tuple(names[number] for number in numbers)

    main, supplementary = named(best.columns), named(others[: params.supplementary])
    ranking.index = pd.Index(named(ranking.index), name="feature")
    ranking["role"] = "ranked"
    roles = {"shortlist": named(shortlist), "supplementary": supplementary, "main": main}
    for role, members in roles.items():
        ranking.loc[list(members), "role"] = role
    tried = [(named(t.columns), t.clusters, t.silhouette, t.fisher, t.score) for t in trials]
    return Selection(
        main=main,
        supplementary=supplementary,
        shortlist=named(shortlist),
        clusters=best.clusters,
        silhouette=best.silhouette,
        fisher=best.fisher,
        intrinsic_dimension=dimension,
        rows=len(z),
        excluded=excluded,
        ranking=ranking,
        trials=pd.DataFrame(
            tried, columns=["features", "clusters", "silhouette", "fisher", "score"]
        ),
    )


def rank_features(
    data: Table | Iterable[Table],
    columns: Sequence[str] | None = None,
    params: SelectionParams | None = None,
    *,
    seed: int = 0,
) -> pd.DataFrame:
    """The `ranking` of `select_features`, without the search and so without roles."""
    names, z, _ = _prepare(data, columns, params or SelectionParams(), seed)
    ranking = _rank(z, np.random.default_rng(seed))[1]
    return ranking.rename(index=names.__getitem__).rename_axis("feature")


def _prepare(
    data: Table | Iterable[Table], columns: Sequence[str] | None, params: SelectionParams, seed: int
) -> tuple[list[str], Floats, dict[str, str]]:
    """The usable columns, a standardised sample of them, and why the others are left out."""
    batches = [data] if isinstance(data, pd.DataFrame | Slices | np.ndarray) else data
    expect(batches, Iterable, "slices, a frame or a matrix")
    sample = _sample(batches, columns, params.ranking_rows, seed)
    if "road_limit" in sample:
        limit_mps = sample["road_limit"]
        limit_mps[limit_mps == UNKNOWN] = np.nan
    excluded = {name: fault for name in sample if (fault := _fault(name, sample[name], params))}
    usable = [name for name in sample if name not in excluded]
    if not usable:
        raise InputError("no_features", "No column varies enough. Pass other columns or rows.")
    values = np.array([_filled(sample[name]) for name in usable]).T
    return usable, (values - values.mean(axis=0)) / values.std(axis=0), excluded


def _frame(table: Table, columns: Sequence[str] | None) -> pd.DataFrame:
    """One batch as a frame of the columns to choose from."""
    expect(table, pd.DataFrame | Slices | np.ndarray | list, "slices, a frame or a matrix")
    if isinstance(table, Slices):
        table = pd.DataFrame(feature_matrix(table), columns=list(FEATURE_NAMES), copy=False)
    frame = pd.DataFrame(table).rename(columns=str)
    numeric = list(frame.select_dtypes(["number", "bool", "boolean"], exclude="timedelta"))
    if columns is None:
        columns = FEATURE_NAMES if set(FEATURE_NAMES) <= set(numeric) else numeric
    if wrong := [name for name in columns if name not in numeric]:
        raise InputError("bad_columns", f"These are not numeric columns of the data: {wrong}.")
    frame = frame[list(columns)]
    if not (0 < frame.shape[1] <= MAX_COLUMNS and frame.columns.is_unique):
        detail = f"Pass 1 to {MAX_COLUMNS:,} numeric columns, with distinct names."
        raise InputError("bad_columns", detail)
    return frame


def _hashed(table: Table, columns: Sequence[str] | None, seed: int) -> tuple[list[str], Array]:
    """A batch's columns and a hash of each row. Slices' features are never all held at once."""
    blocks = (block for block, _ in table.blocks()) if isinstance(table, Slices) else [table]
    hashes = []
    for block in blocks:
        frame = _frame(block, columns)
        values = (frame[name].to_numpy(np.float64, na_value=np.nan) for name in frame)
        hashes.append(row_hashes(values, seed))
    return list(frame), np.concatenate(hashes)


def _values(table: Table, columns: Sequence[str], rows: Ints) -> Floats:
    """Some rows of a batch."""
    if isinstance(table, Slices):
        table, rows = table.pick(rows)
    return _frame(table, columns).iloc[rows].to_numpy(np.float64, na_value=np.nan)


def _sample(
    batches: Iterable[Table], columns: Sequence[str] | None, most: int, seed: int
) -> dict[str, Floats]:
    """The columns of the rows with the least hashes, in that order, which is as good as random."""
    names: list[str] = []
    keys, kept = np.empty(0, np.uint64), np.empty(0)
    for batch in batches:
        own, hashes = _hashed(batch, columns, seed)
        if names and own != names:
            raise InputError("bad_columns", "Every batch must have the same columns.")
        names = own
        # Copies of a row are numbered, so that it is sampled as often as it occurs.
        copy = pd.Series(hashes).groupby(hashes, sort=False).cumcount()
        hashes = row_hashes([hashes, copy], int(hashes.sum()))
        picked = np.argsort(hashes)[:most]
        rows = _values(batch, names, picked)
        keys = np.concatenate([keys, hashes[picked]])
        order = np.argsort(keys)[:most]
        keys, kept = keys[order], np.concatenate([kept.reshape(-1, len(names)), rows])[order]
    if len(keys) < MIN_ROWS:
        raise InputError("too_few_rows", f"Selection needs {MIN_ROWS} rows, not {len(keys)}.")
    return dict(zip(names, np.where(np.isinf(kept), np.nan, kept).T.copy(), strict=True))


def _fault(name: str, column: Floats, params: SelectionParams) -> str | None:
    """Why a column cannot be used, if it cannot."""
    if name in _CODES:
        return "categorical"
    if np.isnan(column).mean() > 0.5:
        return "mostly_missing"
    counts = np.unique(_filled(column), return_counts=True)[1]
    rare = 1 - counts.max() / len(column)
    return "nearly_constant" if rare == 0 or rare < params.min_cluster_share else None


def _filled(column: Floats) -> Floats:
    """With the median in place of what is missing."""
    missing = np.isnan(column)
    return np.where(missing, np.median(column[~missing]), column) if missing.any() else column


def _rank(z: Floats, rng: np.random.Generator) -> tuple[float, pd.DataFrame]:
    """Average the ranks within each analysis, and then across them."""
    dimension, gains = fractal_analysis(z, rng)
    analyses = {
        "single_variate": criteria.single_variate(z),
        "limits": criteria.limits_based(z),
        "goodness_of_fit": criteria.goodness_of_fit(z),
        "multi_variate": criteria.multi_variate(z),
        "pca": criteria.principal_components(z),
        "fractal": {"fractal_gain": gains},
    }
    measures = {name: pd.DataFrame(found) for name, found in analyses.items()}
    ranks = pd.DataFrame(
        {
            f"{name}_rank": frame.round(9).rank(ascending=False).mean(axis=1).rank()
            for name, frame in measures.items()
        }
    )
    ranking = pd.concat([*measures.values(), ranks.assign(mean_rank=ranks.mean(axis=1))], axis=1)
    return dimension, ranking.sort_values("mean_rank", kind="stable")


def _shortlist(z: Floats, ranked: list[int], params: SelectionParams) -> list[int]:
    """The best columns, less those that are nearly copies of better ones."""
    alike = np.abs(z.T @ z / len(z)) > params.max_correlation + 1e-9
    kept: list[int] = []
    for column in ranked:
        if len(kept) < params.shortlist and not alike[column, kept].any():
            kept.append(column)
    return kept
