import numpy as np
import pandas as pd
import pytest

from odograph.scoring import ScoreModel, months, scorecards
from odograph.scoring.months import fitted_on, month_start, months_of
from odograph.trajectories import Trajectories
from odograph.units import DAY_S
from tests.events.drives import fleet

STYLES = {name: (46 + 3 * k, 1.3 + 0.2 * k, 1.7 + 0.2 * k) for k, name in enumerate("abcde")}


def later(trips, days):
    return Trajectories(
        trips.trips, trips.fixes.assign(time_s=trips.fixes["time_s"] + days * DAY_S)
    )


@pytest.mark.parametrize("zone", [None, "Pacific/Auckland", "America/Detroit"])
def test_a_month_lasts_from_its_start_to_the_next(zone):
    for month in (-1, 0, 650, 659, 660):
        start_s = month_start(month, zone).timestamp()
        assert months_of([start_s - 0.001, start_s], zone).tolist() == [month - 1, month]


def test_a_thin_month_borrows_backwards_and_a_busy_one_is_sampled(monkeypatch):
    rng = np.random.default_rng(0)
    start_s = rng.uniform(0, 150 * DAY_S, 1000)
    trips = pd.DataFrame({"month": months_of(start_s), "start_s": start_s, "end_s": start_s + 900})
    trips = trips.assign(fix_count=10, vehicle_id=rng.choice(list("abc"), 1000), driver_id="d")
    assert fitted_on(3, trips).tolist() == trips.query("1 <= month <= 3").index.tolist()
    assert not fitted_on(9, trips).size

    for stretches, used in ((3000, {2, 3}), (500, {3})):
        monkeypatch.setattr(months, "FEWEST_STRETCHES", stretches)
        chosen = trips.iloc[fitted_on(3, trips)]
        assert (len(chosen), set(chosen["month"])) == (stretches / 10, used)
        shuffled = trips.sample(frac=1, random_state=1).query("month <= 3")
        assert set(shuffled.index[fitted_on(3, shuffled)]) == set(chosen.index)


def test_most_late_trips_leave_the_sample_of_a_busy_month_as_it_is():
    start_s = np.random.default_rng(0).uniform(0, 30 * DAY_S, 5040)
    trips = pd.DataFrame({"month": 0, "start_s": start_s, "end_s": start_s + 15_000})
    trips = trips.assign(fix_count=np.arange(5040) % 900 + 100, vehicle_id="v", driver_id="d")
    samples = {tuple(fitted_on(0, trips[:count])) for count in range(5000, 5040)}
    assert 1 < len(samples) < 10


def test_a_standard_is_the_same_to_the_bit_in_any_order_or_batches():
    trips = fleet(STYLES, every={"e": 15})
    order = np.random.default_rng(0).permutation(len(trips))
    batches = [trips.take(part) for part in np.array_split(order, 3)]
    assert ScoreModel.fit(batches).to_bytes() == ScoreModel.fit(trips).to_bytes()


def test_later_driving_does_not_move_a_month_that_has_ended():
    first = fleet(STYLES)
    both = Trajectories.concat([later(fleet(dict.fromkeys("vwxyz", (70, 2.5, 3))), 40), first])
    alone, beside = (scorecards(t).set_index("driver_id").loc[list(STYLES)] for t in (first, both))
    pd.testing.assert_frame_equal(alone.drop(columns="rank"), beside.drop(columns="rank"))
    frozen = scorecards(both, model=ScoreModel.fit(both)).set_index("driver_id")
    assert frozen.loc["e", "score"] > alone.loc["e", "score"]
