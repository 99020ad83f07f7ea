"""Files that span several blocks and batches."""

import json

import numpy as np
import pyarrow as pa
import pytest

from odograph.reading import limits
from odograph.reading.formats import json_alike, json_outline
from odograph.reading.tables import replay
from odograph.reading.tables.sheets import Batch, Sheet
from tests.reading import samples
from tests.reading.samples import FILES, FIXES, assert_drive, read, refusal

STEPS = np.arange(21_000)  # more than one batch
TIMES = np.datetime_as_string((1715688157 + STEPS).astype("datetime64[s]"), timezone="UTC")
LATS = (52 + STEPS / 1e4).round(4)
GPX = "<gpx><trk><name>a</name><trkseg>{}</trkseg></trk></gpx>".format(
    "".join(
        f'<trkpt lat="{lat}" lon="13"><time>{time}</time></trkpt>'
        for time, lat in zip(TIMES, LATS, strict=True)
    )
)
KML = (
    '<kml xmlns:gx="g"><Placemark><name>a</name><gx:Track>{}{}</gx:Track></Placemark></kml>'.format(
        "".join(f"<when>{time}</when>" for time in TIMES),
        "".join(f"<gx:coord>13 {lat} 0</gx:coord>" for lat in LATS),
    )
)


@pytest.mark.parametrize("text", [GPX, KML], ids=["gpx", "kml"])
def test_a_long_track_is_not_doubted_for_channels_that_it_lacks(text):
    fixes, _, layout = read(text, vehicle_id="van")
    np.testing.assert_array_equal(fixes[["time_s", "lat"]], np.c_[1715688157 + STEPS, LATS])
    assert layout.notes == ()
    assert set(layout.columns) == {"time", "lat", "lon"}


def test_a_channel_that_appears_late_is_kept():
    late = GPX.replace("</time></trkpt></trkseg>", "</time><sat>7</sat></trkpt></trkseg>")
    assert list(read(late)[0].satellites.dropna()) == [7]


def test_tracks_keep_their_names_across_blocks():
    second = GPX.removeprefix("<gpx>").replace(">a<", ">b<")
    fixes = read(f"{GPX[: GPX.index('<trkpt', 200_000)]}</trkseg></trk>{second}")[0]
    assert set(fixes.vehicle_id) == {"a", "b"}
    assert (fixes.vehicle_id == "b").sum() == len(STEPS)


@pytest.mark.parametrize("characters", [1, 7, 100])
def test_json_may_be_cut_into_blocks_anywhere(monkeypatch, characters):
    monkeypatch.setattr(json_outline, "_BLOCK_CHARACTERS", characters)
    name = 'é "[{,]\\'
    rows = [fix | {"note": name, "tags": [[1, 2], {"a": "]"}]} for fix in FIXES]
    body = {"empty": [], "links": [{"to": "x"}], "data": {"rows": rows}, "vehicle": name}
    fixes = read(json.dumps(body, ensure_ascii=False))[0]
    assert_drive(fixes)
    assert set(fixes.vehicle_id) == {name}


@pytest.mark.parametrize("end", ["", "}", "]}}", ",]}", "]} x"])
def test_broken_json_is_refused(end):
    assert refusal(json.dumps({"fixes": FIXES}).removesuffix("]}") + end).code == "bad_json"


def test_a_json_record_has_a_limit_but_a_document_has_none(monkeypatch):
    monkeypatch.setattr(json_outline, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(limits, "MAX_JSON_RECORD_BYTES", 400)
    assert_drive(read(FILES["our json"])[0])
    assert refusal(FILES["samsara"]).code == "too_large"


def test_json_text_stays_as_it_was_written():
    name = "89014103211118510720"
    rows = [fix | {"vehicle": int(name), "driver": "Ann, NaN, Bo"} for fix in FIXES]
    fixes = read(json.dumps(rows))[0]
    assert (set(fixes.vehicle_id), set(fixes.driver_id)) == ({name}, {"Ann, NaN, Bo"})


def flat(k):
    return {"id": 89014103211118510720 + k // 150, "time": TIMES[k], "lat": LATS[k], "lon": 1e1}


def nested(k):
    extras = {"ignition": k % 9 > 0, "zones": [], "driver": 'é "1,2" \\' if k % 2 else None}
    return {"at": {"coordinates": [LATS[k], 13.0]}, "ts": TIMES[k], "extras": extras}


def feature(k):
    point = {"type": "Point", "coordinates": [13, LATS[k]]}
    return {"type": "Feature", "geometry": point, "properties": {"time": TIMES[k], "car": 1.10}}


@pytest.mark.parametrize("as_lines", [False, True])
@pytest.mark.parametrize("record", [flat, nested, feature])
def test_runs_of_json_are_read_as_their_records_are(monkeypatch, record, as_lines):
    records = [record(k) for k in range(4_000)]
    records[3_000] |= {"speed_kmh": 40}
    records[3_500] = dict(list(records[3_500].items())[:-1]) | {"lat": "n/a"}
    records[3_900] = None
    text = json.dumps({"driver": "Ann", "rows": records}, indent=1)
    text = "\n".join(map(json.dumps, records)) if as_lines else text
    options = {"columns": {"lat": "at.coordinates.0", "lon": "at.coordinates.1"}}
    options = options if record is nested else {}
    monkeypatch.setattr(limits, "MB", 20_000)
    monkeypatch.setattr(json_outline, "_BLOCK_CHARACTERS", 40_000)
    tables, cells = [], json_alike.Alike.cells
    monkeypatch.setattr(
        json_alike.Alike, "cells", lambda *a: tables.append(cells(*a)) or tables[-1]
    )
    fixes, rejected, _ = read(text, **options)
    assert sum(len(table) for table in tables if table is not None) > 2_000
    monkeypatch.setattr(json_alike.Alike, "cells", lambda *_: None)
    one_by_one = read(text, **options)
    assert fixes.equals(one_by_one[0])
    assert rejected[["row", "reason"]].equals(one_by_one[1][["row", "reason"]])


def test_fixes_are_found_far_into_an_array_beside_a_larger_one(monkeypatch):
    monkeypatch.setattr(json_outline, "_BLOCK_CHARACTERS", 100)
    body = {"new": FIXES[6:] * 9, "old": [{"battery": 80}] * 50 + FIXES[:6]}
    assert read(json.dumps(body))[0].time_s.nunique() == len(FIXES)


def test_a_workbook_keeps_its_margins_and_refuses_a_vast_sheet():
    rows = [[], *([None, time, lat, 13.4] for time, lat in samples.points())]
    fixes = read(samples.workbook({"a": rows}), columns={"time": "2", "lat": "3", "lon": "4"})[0]
    assert_drive(fixes, speed=False)
    vast = [["time"], *[[]] * 10_000, [None] * 16_000 + [1]]
    assert refusal(samples.workbook({"a": vast})).code == "too_large"


def test_an_nmea_instant_may_span_two_blocks():
    first, *others = samples.NMEA.split("\r\n")
    satellites_in_view = [samples.sentence("GPGSV," + "0" * 1000)] * 2_200
    fixes = read("\n".join([first, *satellites_in_view, *others]))[0]
    assert_drive(fixes)
    assert set(fixes.satellites) == {8}


def test_nmea_between_binary_messages():
    binary = b"\r\n\xb5b\x01\x07" + bytes(range(8)) * 5
    assert_drive(read(samples.NMEA.encode().replace(b"\r\n$GNGGA", binary + b"$GNGGA"))[0])


@pytest.mark.parametrize(("kept_bytes", "readings"), [(20, 3), (1000, 1)])
def test_a_replay_reads_again_only_what_it_cannot_keep(monkeypatch, kept_bytes, readings):
    monkeypatch.setattr(replay, "_KEPT_BYTES", kept_bytes)
    started = []

    def batches():
        started.append(True)
        return (Batch(pa.table({"a": [row]}), np.array([row])) for row in range(5))

    again = replay.Replay(Sheet("five rows", "csv", batches))
    for one_pass in (again.__iter__, again.__iter__, again.last_pass):
        assert [batch.rows[0] for batch in one_pass()] == list(range(5))
    assert len(started) == readings
