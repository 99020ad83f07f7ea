"""Each stretch and manoeuvre against others' in the same circumstances."""

from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Floats, Ints, ranges
from odograph.events.detection import HARSH_ACCELERATION, HARSH_CORNERING, Examined
from odograph.events.motion import Runs
from odograph.events.params import EventParams
from odograph.fixes import HEAVY_TYPES
from odograph.scoring.baselines import Cases
from odograph.scoring.params import ACCELERATION, FINE, PACE, SLOW_ZONES
from odograph.scoring.stretches import (
    CHANGE,
    EFFORT,
    SPEED,
    STEADY_MPS,
    STEADY_MPS2,
    Stretches,
    places,
)

MANOEUVRE_SCATTER = 0.3
HELD_UP = 0.15  # this far below the usual speed is the traffic's doing, and says little
SLOW_ZONE = 0.12  # where the usual speed is this far below that just before or after
PACE_DISCOUNT = 0.75  # of a trip's own pace, which is scored already, in its slow zones
# No one stretch or manoeuvre outweighs many: these bound its excess, either way.
MOST_PACE, MOST_GAIN, MOST_UNSTEADINESS, MOST_HARSHNESS = 0.3, 0.15, 1.0, 0.7
ODD_GAIN = 0.2  # a slow zone this far from its trip's pace weighs half
PACE_PRIOR = 0.5  # the weight that draws a trip's own pace towards the usual
SPEED_BIN_MPS = 7
# A change of speed weighs 1 at the first of these, and grows until it is so many times as large.
FULL_CHANGE_MPS, MOST_CHANGES = 8, 1.5
WINDOW_S, LONGEST_WINDOW_S = 2, 11  # over which an acceleration is measured, at best and at worst
HARMLESS_MPS = 8.3  # where no limit is known
CREEP_MPS = 5.5
# No manoeuvre below these costs anything, however gently everyone else drives.
GENTLE_MPS2 = (np.nan, 1.5, 1.8, 2.5)  # by kind of event
GENTLE_W_PER_KG = 12.0  # at speed, an engine's effort shows in a smaller acceleration


class Compared(NamedTuple):
    """A row per stretch or manoeuvre. Those of weight 0 had nothing to be compared with."""

    first: Ints  # rows of the motion
    last: Ints
    value: Floats  # m/s for pace and slow zones, else m/s²
    usual: Floats
    excess: Floats  # about the logarithm of their ratio, within bounds
    weight: Floats
    ceiling: Floats  # of the excess: 0 where the value is harmless in itself
    measured: Bools
    band: Ints  # ways of measuring are centred separately

    def centred(self, centre: Floats) -> "Compared":
        """Against the average driver, who is `centre` above the baseline."""
        excess = np.minimum(self.excess - centre, self.ceiling)
        return self._replace(excess=excess, usual=self.usual * np.exp(centre))


def compare_speeds(
    s: Stretches, usual: Floats, weight: Floats, limit_mps: Floats | float = np.nan
) -> dict[int, Compared]:
    """Pace and slow zones, by part. `usual` and `weight` are from `Baseline.expect`."""
    usual, weight = usual[SPEED], weight[SPEED]
    above, known = np.nan_to_num(s.cases.values[SPEED] - usual), weight > 0
    before = np.where(s.follows, np.roll(above, 1), above)
    after = np.where(np.roll(s.follows, -1), np.roll(above, -1), above)
    # Short stretches are judged held up by threes, in which the noise of positions cancels.
    around = np.where(s.band == 0, (before + above + after) / 3, above)
    pace_weight = weight * _fading(np.minimum(around, 0) / HELD_UP)
    pace = np.clip(above, -MOST_PACE, MOST_PACE)
    own = np.bincount(s.trip, pace_weight * pace) / (np.bincount(s.trip, pace_weight) + PACE_PRIOR)
    own = own[s.trip]

    # A driver who brakes late and pulls away hard loses less time where everyone must slow down.
    # That shows at any sampling rate.
    rise = np.where(s.follows, np.diff(usual, prepend=0.0), np.nan)
    slow = (-rise > SLOW_ZONE) | (np.append(rise, np.nan)[1:] > SLOW_ZONE)
    gained = above - own
    zone_weight = (slow & known) * _fading(gained / ODD_GAIN) / (1 << s.band)
    zone = np.clip(gained, -MOST_GAIN, MOST_GAIN) + (1 - PACE_DISCOUNT) * own

    lawful_mps = np.where(np.isnan(limit_mps), HARMLESS_MPS, limit_mps)
    paces = Compared(
        first=s.first,
        last=s.last,
        value=s.speed_mps,
        usual=np.exp(usual),
        excess=pace,
        weight=pace_weight,
        ceiling=_over(s.speed_mps, lawful_mps),
        measured=known,
        band=s.band,
    )
    ceiling = _over(s.speed_mps, np.fmax(paces.usual, CREEP_MPS))
    zones = paces._replace(excess=zone, weight=zone_weight, ceiling=ceiling)
    return {PACE: paces, SLOW_ZONES: zones}


def compare_steadiness(s: Stretches, usual: Floats, *, finely: bool = True) -> Compared:
    """Mean acceleration: from the device's speeds if it has them, else between stretches."""
    fine = finely & ~np.isnan(usual[EFFORT])
    value = np.where(fine, s.effort_mps2, s.change_mps / s.span_s)
    floor = np.where(fine, STEADY_MPS2, STEADY_MPS / s.span_s)
    above = np.where(fine, *(s.cases.values[k] - usual[k] for k in (EFFORT, CHANGE)))
    usual_mps2 = np.sqrt(np.maximum((value**2 + floor**2) / np.exp(2 * above) - floor**2, 0))
    # Over 15 s, poor positions look like unsteady driving. Over longer they hardly matter.
    jitter_mps = np.where(s.band > 0, np.nan_to_num(s.jitter_mps), s.jitter_mps)
    above -= np.where(fine, 0, 0.5 * np.log1p(jitter_mps**2 / np.exp(2 * usual[CHANGE])))
    known = ~np.isnan(above)
    return Compared(
        first=s.first,
        last=s.last,
        value=value,
        usual=usual_mps2,
        excess=np.nan_to_num(above).clip(-MOST_UNSTEADINESS, MOST_UNSTEADINESS),
        weight=known / (1 << s.band),
        ceiling=_over(value, floor),
        measured=known,
        band=np.where(fine, FINE, s.band),
    )


def manoeuvre_cases(events: Examined, heavy: Bools) -> Cases:
    """A change of speed is like others of its size, speed and sampling; a corner, at its place."""
    m, table = events.motion, events.manoeuvres
    kind, offsets = table["kind"].astype(np.int64), np.arange(table.rows + 1)
    corner, change_mps = kind == HARSH_CORNERING, np.maximum(table["change_mps"], 1)
    size, speed = np.log2(change_mps), table["speed_mps"] // SPEED_BIN_MPS
    like = (size.astype(np.int64) << 4 | speed.astype(np.int64)) << 1 | m.device[table["peak"]]
    like[corner] = places(
        m, table["since"][corner], table["peak"][corner], offsets[: corner.sum() + 1]
    )
    window = np.rint(2 * np.log2(window_s(events))).astype(np.int64)
    contexts = ((like << 3 | window) << 2 | kind) << 1 | heavy[table.group]
    # A small change of speed is over before it shows how hard the driver would go.
    weight = np.where(corner, 1.0, np.minimum(change_mps / FULL_CHANGE_MPS, MOST_CHANGES) ** 2)
    return Cases(offsets, contexts, np.log(table["acceleration_mps2"])[None], weight)


def compare_manoeuvres(events: Examined, cases: Cases, usual: Floats) -> Compared:
    """Row for row with `events.manoeuvres`. `usual` is a logarithm, as the cases' values are."""
    table = events.manoeuvres
    known, value = ~np.isnan(usual), table["acceleration_mps2"]
    # A longer window flattens all peaks alike, so it is magnified, and believed less.
    gain = np.sqrt(np.maximum(window_s(events) / WINDOW_S, 1))
    excess = bounded(gain * (cases.values[0] - usual))
    gentle = np.take(GENTLE_MPS2, table["kind"])
    effort = np.minimum(gentle, GENTLE_W_PER_KG / np.maximum(table["speed_mps"], 1))
    gentle = np.where(table["kind"] == HARSH_ACCELERATION, effort, gentle)
    return Compared(
        first=table["first"],
        last=table["last"],
        value=value,
        usual=np.exp(usual),
        excess=excess,
        weight=cases.weight / gain**2 * known,
        ceiling=_over(value * gain, gentle) * gain * (table["dismissal"] < 0),
        measured=known,
        band=np.full(table.rows, FINE),
    )


def bounded(excess: Floats) -> Floats:
    """A manoeuvre's excess within its bounds; 0 if it is unknown."""
    return np.nan_to_num(excess).clip(-MOST_HARSHNESS, MOST_HARSHNESS)


def part_of(kind: Ints) -> Ints:
    """The part of a score that each kind of event belongs to."""
    return np.where(kind > 0, kind + (ACCELERATION - HARSH_ACCELERATION), 0)


def heavy_trips(events: Examined, params: EventParams) -> Bools:
    return np.isin(params.types(events.trajectories.trips["vehicle_type"]), HEAVY_TYPES)


def highest_limits_mps(events: Examined, s: Stretches) -> Floats:
    """Of the roads under each stretch. NaN unless all are known."""
    return Runs(s.first + 1, s.last, s.last).reduce(np.maximum, events.steps.lawful_mps)


def excused(events: Examined, s: Stretches) -> Bools:
    """Which stretches touch a dismissed event."""
    table = events.table.where(events.table["dismissal"] >= 0)
    steps = np.zeros(len(events.motion.trip), np.bool_)
    steps[ranges(table["first"] + 1, table["last"] - table["first"])] = True
    return Runs(s.first + 1, s.last, s.last).reduce(np.logical_or, steps)


def window_s(events: Examined) -> Floats:
    time_s, table = events.motion.time_s, events.manoeuvres
    return np.clip(time_s[table["peak"]] - time_s[table["since"]], 1, LONGEST_WINDOW_S)


def _fading(x: Floats) -> Floats:
    """1 near 0, a half at 1, and soon nothing."""
    return 1 / (1 + np.square(np.square(x)))


def _over(value: Floats, harmless: Floats | float) -> Floats:
    """The logarithm of how many times a value exceeds what is harmless; 0 if it does not."""
    return np.log(np.fmax(value / harmless, 1.0))
