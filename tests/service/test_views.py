"""The views for SQL and QGIS show what the API does."""

import numpy as np
import pandas as pd
import pytest
import shapely
from sqlalchemy import text

from app.db.engine import transaction
from tests.cutting.drives import itinerary
from tests.service import town


def rows_of(fleet, query):
    with transaction() as db:
        return pd.DataFrame(db.execute(text(query), {"id": fleet.fleet_id}).mappings())


def routes(fleet):
    rows = rows_of(fleet, "SELECT id, ST_AsText(geom) AS wkt FROM routes WHERE fleet_id = :id")
    return dict(zip(rows.id, shapely.from_wkt(rows.wkt), strict=True))


@pytest.mark.parametrize("after_s", [0, 0.125])
def test_routes_and_slices_are_those_served(fleet, after_s):
    frame = town.driving(1, 1)
    fleet.upload(town.ROADS, "/v1/networks")
    fleet.upload(frame.assign(time=frame.time + pd.Timedelta(seconds=after_s)))
    shown = 'trajectory_id, start, "end", ST_X(geom) AS lon, ST_Y(geom) AS lat'
    slices = rows_of(fleet, f"SELECT {shown} FROM slices WHERE fleet_id = :id ORDER BY id")
    found = routes(fleet)
    assert found
    for trip_id, route in found.items():
        served = shapely.geometry.shape(fleet.json(f"/v1/trajectories/{trip_id}/route")["geometry"])
        assert route.geom_type == "MultiLineString"
        assert shapely.hausdorff_distance(route, served) < 1e-9
        listed = pd.DataFrame(fleet.items(f"/v1/trajectories/{trip_id}/slices"))
        own = slices[slices.trajectory_id == trip_id]
        np.testing.assert_allclose(own[["lon", "lat"]], listed[["lon", "lat"]], rtol=0, atol=1e-7)
        for name in ("start", "end"):
            assert own[name].tolist() == pd.to_datetime(listed[name], format="ISO8601").tolist()


def test_no_route_wraps_round_the_world(fleet):
    fleet.upload(itinerary((600, 12), lat=-16.8, lon=179.97))
    (route,) = routes(fleet).values()
    assert (len(route.geoms), round(route.length, 2)) == (2, 0.07)
    assert len(fleet.items("/v1/trajectories", bbox="-180,-17,-179.9,-16")) == 1
    assert fleet.items("/v1/trajectories", bbox="0,-17,1,-16") == []
