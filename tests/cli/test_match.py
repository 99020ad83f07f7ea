"""`odograph match`."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

import odograph
from app.cli import commands, match_input
from odograph.geo import distances_m
from odograph.roads import read_ways
from odograph.simulation import simulate_drives
from tests.roads.extracts import pbf, town, xml


@pytest.fixture
def run(tmp_path):
    """Matches three drives, of which the last is far from the roads."""
    extract = pbf(xml(*town(maxspeed="40")), tmp_path / "town.pbf")
    fixes = simulate_drives(read_ways(extract), 3, distance_m=800).trajectories.frame()
    fixes.loc[fixes.trip_id == "2", "lat"] += 1
    fixes = fixes.replace({"trip_id": {"0": "=1+1"}}).rename(columns={"lat": "up"})
    fixes[["vehicle_id", "trip_id", "time", "up", "lon"]].to_csv(tmp_path / "in.csv", index=False)

    def command(out, *options):
        words = ["match", extract, tmp_path / "in.csv", "--out", tmp_path / out, "--column=lat=up"]
        return CliRunner().invoke(commands, [*map(str, words), *options], catch_exceptions=False)

    return command


def length_m(feature):
    lon, lat = shapely.get_coordinates(shapely.geometry.shape(feature["geometry"])).T
    return distances_m(lat[:-1], lon[:-1], lat[1:], lon[1:]).sum()


def test_csv(run, tmp_path):
    assert "No road was found for 1 of" in run("routes.csv.gz").output
    routes = pd.read_csv(tmp_path / "routes.csv.gz")
    assert {"part", "seq", "lat", "lon"} < set(routes)
    assert set(routes.trip_id) == {"'=1+1", "1"}
    run("fixes.csv", "--table=fixes")
    fixes = pd.read_csv(tmp_path / "fixes.csv")
    assert len(fixes) == pytest.approx(len(pd.read_csv(tmp_path / "in.csv")), abs=3)  # outliers
    np.testing.assert_array_equal(fixes.speed_limit_kmh, np.where(fixes.trip_id == "2", np.nan, 40))


def test_geojson(run, tmp_path):
    def features(table):
        run("out.geojson", f"--table={table}")
        return json.loads((tmp_path / "out.geojson").read_text())["features"]

    *routes, far = features("routes")
    assert (far["geometry"], far["properties"]["matched_share"]) == (None, 0)
    for found, name in ((routes, "distance_m"), (features("edges"), "length_m")):
        assert len(found) >= 2
        assert [length_m(f) for f in found] == pytest.approx(
            [f["properties"][name] for f in found], abs=1
        )
    first = features("fixes")[0]
    assert first["geometry"]["coordinates"][1] == first["properties"]["matched_lat"]


@pytest.mark.parametrize("out", ["routes.xlsx", "nowhere/routes.csv", "in.csv"])
def test_a_bad_output_file_is_refused_before_any_work(run, out):
    assert run(out).exit_code == 2


@pytest.mark.parametrize("table", ["routes", "fixes", "edges"])
@pytest.mark.parametrize("out", ["out.csv", "out.geojson"])
def test_a_file_matched_in_parts_gives_the_same(run, tmp_path, monkeypatch, out, table):
    fixes = pd.read_csv(tmp_path / "in.csv")
    parked = fixes[:1].assign(vehicle_id="parked", trip_id=None)  # a part with no trip, and first
    pd.concat([fixes, parked]).sample(frac=1, random_state=0).to_csv(tmp_path / "in.csv")
    whole = run(out, f"--table={table}").output, (tmp_path / out).read_text()
    monkeypatch.setattr("odograph.blocks.BLOCK_FIXES", 1)
    assert (run(out, f"--table={table}").output, (tmp_path / out).read_text()) == whole
    assert not list(tmp_path.glob(".odograph-*"))


def test_parts_gather_each_vehicle_from_all_chunks(run, tmp_path, monkeypatch):
    fixes = pd.read_csv(tmp_path / "in.csv").rename(columns={"up": "lat"})
    shuffled = fixes.sample(frac=1, random_state=0)
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a.csv", shuffled[::2].to_csv(index=False))
        archive.writestr("b.csv", shuffled[1::2].assign(speed_kmh=30).to_csv(index=False))
    monkeypatch.setattr("odograph.blocks.BLOCK_FIXES", 1)
    parts = list(match_input.SortedTraces(tmp_path / "in.zip", {}, tmp_path).parts())
    assert len(parts) == 3
    whole = odograph.read_trajectories(tmp_path / "in.zip")
    pd.testing.assert_frame_equal(odograph.Trajectories.concat(parts).frame(), whole.frame())


def test_rejected_rows_are_reported_and_no_trips_is_not_a_share_of_zero(run, tmp_path):
    rows = "vehicle_id,time,up,lon", "a,2024-05-01T10:00Z,48.1,9.1", "a,2024-05-01T10:01Z,,9.1"
    (tmp_path / "in.csv").write_text("\n".join(rows))
    output = run("out.csv").output
    assert "1 of 2 rows were rejected" in output
    assert "No trajectories" in output


def test_an_option_of_zero_is_checked_and_not_ignored(run):
    with pytest.raises(odograph.InputError, match="degrees_scale"):
        run("out.csv", "--degrees-scale=0")
