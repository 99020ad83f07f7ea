"""Describe a key fix for the search: where it is, and how much each of its channels can say."""

import math

from odograph.geo import METRES_PER_DEGREE, distance_m, wrap_deg
from odograph.jit import bare_helper
from odograph.matching.costs import SPARSE_S
from odograph.matching.records import Trace
from odograph.off_road import STANDING_MPS
from odograph.roads.layout import Record

RADIUS_SDS = 14.0  # beyond this, a road is no better than no road
JITTER_SDS = 4.5  # a shorter stride may be nothing but noise
ACCURACY_SDS = 1.7  # a reported accuracy is a radius that holds about three fixes in four
MOVING_MPS = 2.0  # a slower vehicle's heading means little
HEADING_MEMORY = 7.0  # key fixes
LEAST_WEIGHT = 0.1  # of a fix that has not moved
# The time that a stride counts as spent moving: this much and more for each metre, up to a limit.
MOVING_S, MOVING_S_PER_M, LONGEST_MOVING_S = 15.0, 0.5, 300.0
FULL_RELIEF_S = 20.0  # of moving, after which a long detour gets all its relief
WAY_ROUND_S = 90.0  # of moving, in which the cost of a forbidden turn would double
LONGEST_OUTLIER_S = 30.0  # a longer interval makes an outlier no dearer
# The doubt of a distance from reported speeds: per squared interval, and per metre.
ODOMETER_DOUBT_MPS2, ODOMETER_DOUBT_SHARE = 0.15, 0.05
STANDING_SHARE = 0.3  # of a stride that counts as movement, if the speeds deny that there was any


@bare_helper
def noise_of(model: Record, key: Record) -> float:
    """The receiver's noise as estimated at a key, within the model's bounds."""
    return min(max(key.noise_m, model.min_noise_m), model.max_noise_m)


@bare_helper
def wrapped(east_deg: float) -> float:
    """`wrap_deg`, which need not divide except at the antimeridian."""
    return wrap_deg(east_deg) if abs(east_deg) >= 180.0 else east_deg


@bare_helper
def offset_of(step: Record, lat: float, lon: float) -> tuple[float, float]:
    """East and north of the step's fix, on the plane that touches the globe there."""
    return wrapped(lon - step.lon) * step.east_m, (lat - step.lat) * METRES_PER_DEGREE


@bare_helper
def observe(step: Record, model: Record, trace: Trace, last: Record, key: Record) -> None:
    """Describe the key fix in `step`. At the start of a trip, `last` has the same fix."""
    fix = step.fix = key.fix
    step.lat, step.lon = trace.lat[fix], trace.lon[fix]
    step.east_m = METRES_PER_DEGREE * math.cos(math.radians(step.lat))
    step.noise_m = noise_of(model, last)
    if trace.accuracy_m.size and trace.accuracy_m[fix] > ACCURACY_SDS * step.noise_m:
        step.noise_m = min(trace.accuracy_m[fix] / ACCURACY_SDS, model.max_distance_m)
    step.radius_m = min(RADIUS_SDS * step.noise_m, model.max_distance_m)

    straight_m = distance_m(trace.lat[last.fix], trace.lon[last.fix], step.lat, step.lon)
    interval_s = trace.time_s[fix] - trace.time_s[last.fix]
    step.straight_m, step.interval_s = straight_m, interval_s
    step.speed_mps = straight_m / interval_s if interval_s else 0.0
    moved_m = _read_odometer(step, trace, last)
    _read_heading(step, model, trace, last, key)
    step.weight = min(1.0, LEAST_WEIGHT + moved_m / model.independent_m) if interval_s else 1.0
    step.stride_weight = min(1.0, (moved_m / (JITTER_SDS * step.noise_m)) ** 2)
    step.per_stride = 1.0 / max(straight_m, model.key_spacing_m, model.independent_m)
    apart = straight_m / model.persistence_m + interval_s / model.persistence_s
    step.persistence = model.persistence / (1.0 + apart * apart)
    step.beam = model.beam * (model.sparse_beam_share if _is_sparse(trace, fix) else 1.0)
    _set_prices(step, model)


@bare_helper
def _is_sparse(trace: Trace, fix: int) -> bool:
    """Whether no other fix is close in time."""
    time_s = trace.time_s
    before_s = time_s[fix] - time_s[fix - 1] if fix else math.inf
    after_s = time_s[fix + 1] - time_s[fix] if fix + 1 < time_s.size else math.inf
    return min(before_s, after_s) > SPARSE_S


@bare_helper
def _set_prices(step: Record, model: Record) -> None:
    """What detours, turns and outliers cost in this stride."""
    straight_m, interval_s = step.straight_m, step.interval_s
    # More time allows longer detours, but not time that was plainly spent standing.
    moving_s = min(interval_s, MOVING_S + MOVING_S_PER_M * straight_m, LONGEST_MOVING_S)
    scale_m = model.detour_m + model.detour_share * straight_m + model.detour_mps * moving_s
    step.rate = 1.0 / max(scale_m, 1.5 * step.noise_m)
    step.relief = model.long_detour_relief * min(moving_s / FULL_RELIEF_S, 1.0)
    step.forbidden_cost = model.forbidden_turn_cost * (1.0 + min(moving_s / WAY_ROUND_S, 0.5))
    step.u_turn_cost = model.u_turn_cost + model.u_turn_cost_per_mps * step.speed_mps
    unseen_s = min(interval_s, LONGEST_OUTLIER_S)
    step.outlier_cost = model.outlier_cost + model.outlier_cost_per_s * unseen_s


@bare_helper
def _read_odometer(step: Record, trace: Trace, last: Record) -> float:
    """Add up the reported speeds. Gives how much of the straight distance is real movement."""
    step.odometer_m = math.nan
    if trace.speed_mps.size:
        travelled_m, doubt_m = 0.0, 2 * step.noise_m
        for i in range(last.fix, step.fix):
            span_s = trace.time_s[i + 1] - trace.time_s[i]
            travelled_m += 0.5 * (trace.speed_mps[i] + trace.speed_mps[i + 1]) * span_s
            doubt_m += ODOMETER_DOUBT_MPS2 * span_s * span_s
        if travelled_m + 3 * doubt_m > step.straight_m:  # else the speeds are stuck, or too low
            step.odometer_m = travelled_m
            step.odometer_noise_m = doubt_m + ODOMETER_DOUBT_SHARE * travelled_m
            if travelled_m < STANDING_MPS * step.interval_s and step.speed_mps < MOVING_MPS:
                return STANDING_SHARE * step.straight_m
    return step.straight_m


@bare_helper
def _read_heading(step: Record, model: Record, trace: Trace, last: Record, key: Record) -> None:
    """Trust the reported heading as far as it has agreed with the track: some are constants."""
    key.heading_trust, step.heading_weight = last.heading_trust, 0.0
    if not (trace.heading_deg.size and math.isfinite(trace.heading_deg[step.fix])):
        return
    moving = displaced = step.straight_m > 3 * step.noise_m
    if trace.speed_mps.size and trace.speed_mps[step.fix] >= 0:
        moving = trace.speed_mps[step.fix] > MOVING_MPS
    if moving:
        heading = math.radians(trace.heading_deg[step.fix])
        step.heading_east, step.heading_north = math.sin(heading), math.cos(heading)
        if displaced:
            east, north = offset_of(step, trace.lat[last.fix], trace.lon[last.fix])
            agreement = -(east * step.heading_east + north * step.heading_north) / step.straight_m
            key.heading_trust += (agreement - key.heading_trust) / HEADING_MEMORY
        step.heading_weight = model.heading_cost * min(max(2 * key.heading_trust - 0.4, 0.0), 1.0)
