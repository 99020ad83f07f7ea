import gzip
import random
from contextlib import suppress

import numpy as np
import pytest

from odograph.errors import InputError
from odograph.reading import ReadOptions
from tests.reading.samples import CSV, FILES, GPX, N, read, refusal, zipped

HEAD, GOOD = "vehicle,time,lat,lon,speed_kmh\n", "a,2024-05-14T12:00:00Z,51.5,0,5\n"
BAD = {
    "zero_position": "a,2024-05-14T12:00:00Z,0,0,5",
    "out_of_range": "a,2024-05-14T12:00:00Z,91,1,5",
    "missing_position": "a,2024-05-14T12:00:00Z,#REF!,1,5",
    "bad_time": "a,2024-02-30T12:00:00Z,1,1,5",
    "future_time": "a,2099-05-14T12:00:00Z,1,1,5",
    "unset_time": "a,1980-01-06T00:00:10Z,1,1,5",
    "missing_vehicle": ",2024-05-14T12:00:00Z,1,1,5",
    "long_id": "a" * 300 + ",2024-05-14T12:00:00Z,1,1,5",
    "cell_count": "a,2024-05-14T12:00:00Z,1,5,1,5,5",
    "not_a_fix": '"Total,,,,55',
}


@pytest.mark.parametrize("before", [20, 40_000])
def test_each_bad_row_has_its_line_and_costs_no_other(before):
    text = HEAD + GOOD * before + "".join(f"{row}\n\n{GOOD}" for row in BAD.values())
    fixes, rejected, _ = read(text)
    assert len(fixes) == before + len(BAD)
    assert dict(zip(rejected.reason, rejected.text, strict=True)) == BAD
    assert [text.split("\n")[row - 1] for row in rejected.row] == list(BAD.values())


def test_an_implausible_value_is_unknown_and_keeps_its_fix():
    fixes = read(HEAD + GOOD + "".join(GOOD.replace(",5\n", f",{v}\n") for v in (-1, 999, "x")))[0]
    assert list(np.isnan(fixes.speed_mps)) == [False, True, True, True]


def test_quoted_line_breaks_survive_block_ends():
    fixes, rejected, _ = read("note," + HEAD + f'"one\ntwo",{GOOD}' * 15_000 + "x,a,never,1,1,1\n")
    assert (len(fixes), list(rejected.row)) == (15_000, [30_002])


def test_a_file_cut_short_keeps_its_whole_rows_and_says_so():
    longitudes = np.random.default_rng(0).uniform(10, 10.001, 5_000).round(9)
    packed = gzip.compress(
        ("time,lat,lon\n" + "".join(f"1715688157,1,{x}\n" for x in longitudes)).encode()
    )
    fixes, rejected, _ = read(packed[: len(packed) // 2])
    assert len(fixes) > 2_000
    assert (list(fixes.lon), list(rejected.reason)) == (
        list(longitudes[: len(fixes)]),
        ["truncated"],
    )
    fixes, rejected, _ = read(GPX[:-60])
    assert (len(fixes), list(rejected.reason)) == (N - 1, ["truncated"])


def nested(data, times):
    return nested(gzip.compress(data), times - 1) if times else data


@pytest.mark.parametrize(
    ("code", "make"),
    [
        ("archive_bomb", lambda: gzip.compress(CSV.encode() + b"\n" * 30_000_000)),
        ("archive_bomb", lambda: zipped({"a.csv": b"0" * 40_000_000})),
        ("too_deep", lambda: nested(CSV.encode(), 6)),
        ("too_deep", lambda: "[" * 100_000),
        ("too_deep", lambda: "<gpx>" + "<a>" * 100_000),
        ("too_large", lambda: HEAD + "x" * 20_000_000),
        ("xml_entities", lambda: '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>'),
        ("empty_file", lambda: ""),
        ("unknown_format", lambda: "%PDF-1.4"),
        ("unknown_format", lambda: random.Random(0).randbytes(300)),
        ("unknown_format", lambda: b"\n\r\n\x032.0\x10\x00\x18\x80\x06\x12)\n\x04bus0" * 4),
    ],
)
def test_refusals(code, make):
    assert refusal(make()).code == code


@pytest.mark.parametrize("option", ["timezone", "speed_unit", "encoding", "date_order", "date"])
def test_a_wrong_option_is_refused_at_once(option):
    with pytest.raises(InputError, match=option):
        ReadOptions(**{option: "nonsense"})


SPLINTERS = [
    b'"',
    b",",
    b"\n",
    b"\0",
    b"\xff",
    b"-",
    b"1e999",
    b"9" * 25,
    b"[]",
    b"{}",
    b"null",
    b":",
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", FILES)
def test_damaged_files_are_read_or_refused(kind):
    rng = random.Random(kind)
    whole = FILES[kind] if isinstance(FILES[kind], bytes) else FILES[kind].encode()
    for _ in range(20):
        data = bytearray(whole)
        for _ in range(rng.choice([1, 1, 3, 10])):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 5, 200])] = rng.choice(
                [*SPLINTERS, rng.randbytes(1)]
            )
        with suppress(InputError):
            fixes, rejected, _ = read(bytes(data), default_timezone="Europe/Berlin")
            assert (fixes.lat.abs() <= 90).all()
            assert (fixes.lon.abs() <= 180).all()
            assert fixes[["vehicle_id", "time_s"]].notna().all(axis=None)
            assert rejected.notna().all(axis=None)
