"""A network that the first release stored gains its ceilings, once, in the migration."""

import io
from uuid import uuid4

from sqlalchemy import text

from app.db import schema
from app.db.engine import transaction
from app.services import catching_up, files
from app.services.networks import catalogue
from odograph.roads.graph import Roads
from tests.service import stepped
from tests.service.harness import ROOT

SAVED = ROOT / "tests/roads/format-1.roads"
NETWORK = text("""
    INSERT INTO networks (id, fleet_id, name, source, digest, graph_file_id, ways,
                          turn_restrictions, speed_limit_share, bbox, area)
    VALUES (:id, :fleet, 'old', 'file', '', :file, 3, 1, 0, '{11,48,11.01,48.002}',
            ST_Multi(ST_MakeEnvelope(11, 48, 11.01, 48.01, 4326)))
""")


def test_a_stored_graph_is_rewritten_and_its_ways_are_listed_again(service):
    network_id, stored = uuid4(), io.BytesIO()
    with stepped.idle_database():
        with transaction() as db, SAVED.open("rb") as saved:
            schema.upgrade(db, "0001")
            fleet_id = db.scalar(text("INSERT INTO fleets (name) VALUES ('old') RETURNING id"))
            file_id = files.store(db, fleet_id, "old", saved)
            db.execute(NETWORK, {"id": network_id, "fleet": fleet_id, "file": file_id})

        schema.migrate()

        with transaction() as db:
            files.write_to(db, file_id, stored)
            catching_up.take_up_waiting(db)
        stepped.drain()
        ways = catalogue.way_features(fleet_id, network_id, None, None, None, 10)
        share = catalogue.get(fleet_id, network_id)["speed_limit_share"]
    assert stored.getvalue() != SAVED.read_bytes()
    assert Roads.from_bytes(stored.getvalue()).frame().equals(Roads.load(SAVED).frame())
    sources = [way["properties"]["forward_limit_source"] for way in ways]
    assert (sources, share) == (["posted", "inferred", "inferred"], 1 / 3)
