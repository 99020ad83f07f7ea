"""How much each driver changed between two periods, beyond what would have happened anyway.

Drivers are picked for a talk because they scored badly, partly by chance, so they tend to score
better afterwards whatever is said. The whole fleet also drifts, with the season and the work. Both
are taken off: the later period is held against a forecast, not against the earlier one.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from odograph.arrays import Floats
from odograph.scoring.cards import SIGMAS, STEEPNESS, cards, score_of, standard_error
from odograph.scoring.params import ScoreParams

OFFSET = 0.5  # a level is log(OFFSET + risk), on which good and bad drivers scatter alike
LEAST_TRIPS, LEAST_M = 3, 5000.0  # measured, in each period
LEAST_PEERS = 3
# The errors that trips suggest are scaled to how far peers miss their forecasts.
# Unscaled, they count as this many peers.
PRIOR_PEERS = 8
ROUNDS = 4  # that scale and the forecast depend on each other
KEPT_VARIANCE = 7.4  # relative, of one driver: 2 for a variance, and 5.4 for one from a median
WANDER = 0.03  # the least standard deviation of a level, however many trips there are

Summed = tuple[Any, Mapping[str, Floats]]  # drivers, and their sums

REASONS = {
    "too_little_before": "Too little driving was measured before.",
    "too_little_after": "Too little driving has been measured since. It takes 3 trips and 5 km.",
    "too_few_peers": "Fewer than three other drivers, with no talk, drove both before and since.",
}


def net_changes(
    before: Summed,
    after: Summed,
    params: ScoreParams | None = None,
    coached: Collection[str] = (),
) -> pd.DataFrame:
    """A row for each driver in either period. Each is given as `cards.summed` gives it.

    `before` and `after` are the periods' scores, and `expected` the forecast of the second.
    `points` is `after` less `expected`, with the 90 % interval `low` to `high`. Where they are NaN,
    `reason` is one of `REASONS`. The fleet's drift is that of the drivers who were not `coached`.
    """
    tables = [pd.DataFrame(dict(sums), names) for names, sums in (before, after)]
    drivers = tables[0].index.union(tables[1].index)
    earlier, later = (_levels(sums.reindex(drivers, fill_value=0), params) for sums in tables)
    peers = earlier["level"].notna() & later["level"].notna() & ~drivers.isin(coached)
    lacking = earlier["level"].isna(), later["level"].isna(), peers.sum() - peers < LEAST_PEERS
    reason = pd.Series(np.select(lacking, list(REASONS), ""), drivers).replace("", None)
    forecast = error = pd.Series(np.nan, drivers)
    if reason.isna().any():
        forecast, error = _forecast(earlier, later, peers)

    def expected(level: pd.Series) -> Floats:
        """The later score, had the trips' mean risk been at this level."""
        more_risk = (np.exp(level) - np.exp(later["level"])).where(reason.isna())
        return score_of((np.log(100 / later["score"].clip(0.1)) / STEEPNESS + more_risk).clip(0))

    gain = forecast - later["level"]
    clear = {"improved": gain > SIGMAS * error, "worsened": gain < -SIGMAS * error}
    verdict = pd.Series(np.select(list(clear.values()), list(clear), "unclear"), drivers)
    columns = {
        "before": earlier["score"],
        "after": later["score"],
        "expected": expected(forecast).round(1),
        "points": (later["score"] - expected(forecast)).round(1),
        "low": np.floor(10 * (later["score"] - expected(forecast - SIGMAS * error))) / 10,
        "high": np.ceil(10 * (later["score"] - expected(forecast + SIGMAS * error))) / 10,
    }
    return pd.DataFrame(columns | {"verdict": verdict.where(reason.isna()), "reason": reason})


def _levels(sums: pd.DataFrame, params: ScoreParams | None) -> pd.DataFrame:
    """From the trips' mean risk, which unlike a score is no kinder to a short period."""
    columns = {name: sums[name].to_numpy(np.float64) for name in sums}
    enough = (sums["trips"] >= LEAST_TRIPS) & (sums["measured_m"] >= LEAST_M)
    risk = (sums["w_risk"] / sums["measured_m"]).where(enough)
    error, _ = standard_error(columns, risk.to_numpy())
    score = cards(columns, params or ScoreParams())["score"]
    variance = (error / (OFFSET + risk)) ** 2 + WANDER**2
    return pd.DataFrame({"score": score, "level": np.log(OFFSET + risk), "variance": variance})


def _forecast(
    earlier: pd.DataFrame, later: pd.DataFrame, peers: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Each driver's later level had nothing changed, and the error of its gap to the real one."""
    usual, count, scale = earlier["level"].mean(), peers.sum(), 1.0
    for _ in range(ROUNDS):
        noise = scale * earlier["variance"]
        lasting = _lasting_variance(earlier["level"], noise)
        kept = lasting / (lasting + noise)  # the share of a gap to the fleet that is the driver's
        settled = usual + kept * (earlier["level"] - usual)
        variance = kept * noise + scale * later["variance"]
        missed = (later["level"] - settled)[peers]
        drift = missed.median()
        # By the median, so that the few who really changed do not pass for noise.
        scatter = (1.4826 * ((missed - drift).abs() / np.sqrt(variance[peers])).median()) ** 2
        scale = (count * scale * scatter + PRIOR_PEERS) / (count + PRIOR_PEERS)
    # The drift and `kept` are estimates too, from few drivers.
    of_drift = np.pi / 2 * variance[peers].mean() / count
    of_kept = (earlier["level"] - settled) ** 2 * KEPT_VARIANCE / (count + PRIOR_PEERS)
    return settled + drift, np.sqrt(variance + of_drift + of_kept)


def _lasting_variance(level: pd.Series, noise: pd.Series) -> float:
    """How far drivers really differ: their levels' variance beyond the noise, by likelihood.

    A plain mean would let a few who hardly drove make all of the fleet's differences pass for
    noise. Its worst drivers would then be expected to recover, and seem to have worsened.
    """
    beyond_noise = (level - level.mean()) ** 2 * level.count() / (level.count() - 1) - noise
    lasting = level.var()
    for _ in range(ROUNDS):
        weight = (lasting + noise) ** -2
        lasting = max((weight * beyond_noise).sum() / weight[level.notna()].sum(), 0)
    return float(lasting)
