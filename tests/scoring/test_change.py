"""The change since a talk, on made-up ledgers in which the truth is known."""

import numpy as np
import pandas as pd
import pytest

from odograph.events.detection import SEVERITY_M
from odograph.scoring.cards import summed
from odograph.scoring.change import net_changes
from odograph.scoring.risk import SPEEDING_UNIT, SUMS


def period(rng, habit, trips=12):
    """Each driver's trips speed by their habit, give or take a half."""
    risk = np.repeat(habit, trips) * rng.gamma(4, 0.25, trips * len(habit))
    ledger = pd.DataFrame(0.0, range(len(risk)), SUMS)
    ledger[["distance_m", "measured_m", "judged_m", "speeding_m"]] = 6000.0
    drivers = np.repeat([f"d{number:03}" for number in range(len(habit))], trips)
    severity = risk * SPEEDING_UNIT * 6000 / SEVERITY_M
    start = pd.Timestamp("2024-05-01", tz="UTC")
    return summed(
        ledger.assign(driver_id=drivers, start=start, risk=risk, speeding_severity=severity),
        "driver_id",
    )


def worst_of_a_fleet(rng, drift):
    habit = rng.lognormal(0, 0.12, 60)
    before, after = period(rng, habit), period(rng, drift * habit)
    worst = before[0][np.argsort(before[1]["w_risk"])[-6:]]
    return net_changes(before, after, coached=worst).loc[worst]


@pytest.mark.parametrize("drift", [1, 0.75])
def test_the_worst_do_not_improve_by_chance_or_with_the_whole_fleet(drift):
    rng = np.random.default_rng(0)
    found = pd.concat(worst_of_a_fleet(rng, drift) for _ in range(20))
    assert (found["after"] - found["before"]).mean() > 3
    assert -2.5 < found["points"].mean() < 0.5  # in doubt, it errs against the talk
    assert ((found["low"] <= 0) & (found["high"] >= 0)).mean() >= 0.8
    assert (found["verdict"] == "improved").mean() <= 0.1


def test_a_real_change_shows_either_way():
    rng = np.random.default_rng(1)
    habit = np.r_[3, 0.5, rng.lognormal(0, 0.3, 10)]
    before, after = period(rng, habit), period(rng, np.r_[0.5, 3, habit[2:]])
    found = net_changes(before, after, coached=["d000"])
    assert found["verdict"][:2].tolist() == ["improved", "worsened"]
    assert (found["low"] < found["points"]).all()
    assert (found["points"] < found["high"]).all()
    assert np.allclose(found["after"] - found["expected"], found["points"], atol=0.11)


def test_what_cannot_be_told_has_a_reason_and_no_figure():
    rng = np.random.default_rng(2)
    full, thin = period(rng, np.ones(4)), period(rng, np.ones(4), trips=2)
    nobody = period(rng, np.ones(0))
    cases = {
        "too_little_before": net_changes(thin, full),
        "too_little_after": net_changes(full, nobody),
        "too_few_peers": net_changes(full, full, coached=["d000", "d001"]),
    }
    for reason, found in cases.items():
        assert set(found["reason"]) == {reason}
        assert found[["expected", "points", "low", "high", "verdict"]].isna().all(axis=None)
    assert net_changes(nobody, nobody).empty


def test_drivers_who_hardly_drove_do_not_make_the_fleet_seem_alike():
    rng = np.random.default_rng(3)
    habit = np.r_[1.6, rng.lognormal(0, 0.2, 19)]
    names, sums = after = period(rng, habit, trips=40)
    _, erratic = period(rng, np.ones(4), trips=3)
    erratic = erratic | {"w2_risk2": 4 * erratic["w2_risk2"]}
    crowd = [*names, *"wxyz"], {name: np.r_[sums[name], erratic[name]] for name in sums}
    alone, among = (
        net_changes(before, after, coached=["d000"]).loc["d000"]
        for before in ((names, sums), crowd)
    )
    assert among["expected"] == pytest.approx(alone["expected"], abs=0.5)
    assert among["verdict"] == "unclear"
