"""A simulated fleet of drivers with routines and styles of their own."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.errors import require
from odograph.localtime import timestamps, zone_at
from odograph.roads.graph import Roads
from odograph.roads.ways import Ways
from odograph.simulation.drives import Noise, drive, stack, streets_of
from odograph.simulation.motion import STYLES, Style
from odograph.simulation.streets import Router, Streets
from odograph.units import HOUR_S, KMH_PER_MPS

_STYLE_ORDER = ("normal", "calm", "aggressive", "normal", "calm")
_SHORTEST_STAY_S = 20 * 60
_OTHER_ROUTE_SHARE = 0.2


@strict
def simulate_fleet(
    roads: Ways | Roads,
    *,
    drivers: int = 12,
    days: int = 14,
    interval_s: float = 3.0,
    distance_m: float = 3000.0,
    first_day: str = "2024-05-06",
    noise: Noise | None = None,
    seed: int = 0,
    calm_from: Mapping[str, int] | None = None,
) -> pd.DataFrame:
    """Fixes as a tracker would export them: vehicle_id, trip_id, time, lat, lon and speed_kmh.

    Each driver makes about three trips a day between home, work (about `distance_m` away) and a
    few other places, and now and then goes somewhere new. `attrs["styles"]` of the frame names
    each vehicle's style. `calm_from` gives vehicles the day, from 0, on which they turn calm.
    """
    streets = streets_of(roads, interval_s, distance_m)
    is_date = pd.notna(pd.to_datetime(first_day, errors="coerce"))
    require("Simulation", {"first_day is a date, such as 2024-05-06": is_date})
    zone = zone_at(streets.ways.nodes["lat"][0], streets.ways.nodes["lon"][0])
    noons = pd.date_range(f"{first_day} 12:00", periods=days, tz=zone)
    trips, vehicle_ids, trip_ids, styles = [], [], [], {}
    for number in range(drivers):
        rng, vehicle = np.random.default_rng([seed, number]), f"car-{number + 1:02}"
        styles[vehicle] = _STYLE_ORDER[number % len(_STYLE_ORDER)]
        quirks = rng.lognormal(0, [0.03, 0.1, 0.1, 0.1, 0.1])
        routine = _Routine(streets, distance_m, rng)
        usual, other = Router(streets, rng), Router(streets, rng)
        here, free_s, count = routine.home, -np.inf, 0
        for day, noon in enumerate(noons):
            calmed = day >= (calm_from or {}).get(vehicle, days)
            style = Style(*(STYLES["calm" if calmed else styles[vehicle]] * quirks))
            for hour, place in routine.day(noon.weekday()):
                if place in (here, streets.opposite[here]):
                    continue
                router = other if rng.random() < _OTHER_ROUTE_SHARE else usual
                arcs = router.route(here, place, remember=here in routine.places)
                start_s = round(max(noon.timestamp() + (hour - 12) * HOUR_S, free_s))
                trips.append(drive(streets, arcs, style, start_s, interval_s, noise, rng).fixes)
                here, free_s, count = place, trips[-1]["time_s"][-1] + _SHORTEST_STAY_S, count + 1
                vehicle_ids.append(vehicle)
                trip_ids.append(f"{vehicle}-{count:04}")

    fixes = stack(trips, ("time_s", "lat", "lon", "speed_mps"))
    frame = pd.DataFrame(
        {
            "vehicle_id": pd.array(vehicle_ids, "str").take(fixes.group),
            "trip_id": pd.array(trip_ids, "str").take(fixes.group),
            "time": timestamps(fixes["time_s"]),
            "lat": fixes["lat"].round(6),
            "lon": fixes["lon"].round(6),
            "speed_kmh": (KMH_PER_MPS * fixes["speed_mps"]).round(1),
        }
    )
    frame.attrs["styles"] = styles
    return frame


class _Routine:
    """One driver's places and hours."""

    def __init__(self, streets: Streets, distance_m: float, rng: np.random.Generator) -> None:
        self.streets, self.distance_m, self.rng = streets, distance_m, rng
        self.places = [int(rng.choice(streets.addresses))]
        for share in (1.0, 0.5, 0.7, 1.2):
            # Of a few tries, the one that is easiest to tell from the places so far.
            tries = [streets.pick_near(self.places[0], share * distance_m, rng) for _ in range(4)]
            clearance_m = [streets.apart_m(arc, np.array(self.places)).min() for arc in tries]
            self.places.append(tries[np.argmax(clearance_m)])
        self.home, self.work, self.shop, self.club, self.family = self.places
        self.leaves_h = rng.uniform(6.5, 9)
        self.club_days = rng.choice(5, 2, replace=False)

    def day(self, weekday: int) -> Iterator[tuple[float, int]]:
        """The local hour of each departure, and its destination."""
        rng = self.rng
        if weekday < 5:
            yield rng.normal(self.leaves_h, 0.2), self.work
            hour = rng.normal(self.leaves_h + 8.5, 0.5)
            outings = [(self.club, 0.85 * (weekday in self.club_days)), (self.shop, 0.3)]
        else:
            hour = rng.normal(10.5, 1)
            outings = [(self.shop, 0.8)] if weekday == 5 else [(self.family, 0.8)]
        anywhere = self.streets.pick_near(self.home, self.distance_m * rng.uniform(0.3, 1.5), rng)
        for place, chance in [*outings, (anywhere, 0.1)]:
            if rng.random() < chance:
                yield hour, place
                hour += rng.uniform(0.6, 1.6)
        yield hour, self.home
