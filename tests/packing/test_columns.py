import numpy as np
import pytest

from odograph.arrays import offsets_of
from odograph.packing import pack, twkb, unpack
from odograph.ragged import Ragged

LAYOUT = {
    "double": "f8",
    "single": "f4",
    "halves": "(3,)f2",
    "whole": "i8",
    "byte": "u1",
    "flags": "(2,)?",
}
ODD_FLOATS = [np.nan, np.inf, -np.inf, 0.0, 5e-324, 1e300, -1e300, 2.0**53, -(2.0**53), 0.1]
ODD_WHOLES = [0, 1, -1, 2**63 - 1, -(2**63)]


def random_floats(rng, lengths, width=1):
    """Each group has its own number of decimals, and of repeats and odd values."""
    parts = []
    for length in lengths:
        values = rng.normal(0, 10.0 ** rng.integers(0, 10), length * width)
        values = values.round(rng.integers(0, 14))
        odd = rng.random(len(values)) < rng.choice([0, 0, 0.3, 1])
        values[odd] = rng.choice(ODD_FLOATS[: rng.choice([1, 10])], odd.sum())
        parts.append(values[np.sort(rng.integers(0, max(len(values), 1), len(values)))])
    return np.concatenate([[], *parts])


@np.errstate(over="ignore")
def random_table(rng):
    lengths = rng.choice([0, 1, 2, 30, 300], rng.integers(0, 8))
    rows = lengths.sum()
    columns = {
        "double": random_floats(rng, lengths),
        "single": random_floats(rng, lengths).astype("f4"),
        "halves": random_floats(rng, lengths, 3).astype("f2").reshape(-1, 3),
        "whole": rng.choice(ODD_WHOLES, rows),
        "byte": rng.choice([0, 0, 0, 255], rows).astype("u1"),
        "flags": rng.random((rows, 2)) < 0.1,
    }
    return Ragged(offsets_of(lengths), columns)


@pytest.mark.parametrize("seed", range(60))
def test_nothing_is_lost_and_a_group_packs_alike_alone(seed):
    table = random_table(np.random.default_rng(seed))
    blobs = pack(table, LAYOUT)
    back = unpack(blobs, LAYOUT)
    assert back.offsets.tolist() == table.offsets.tolist()
    for name in LAYOUT:
        np.testing.assert_array_equal(back[name], table[name], strict=True)
    assert [pack(table.take([k]), LAYOUT)[0] for k in range(len(table))] == blobs


def test_the_bytes_are_those_that_stored_fixes_have():
    table = Ragged([0, 4], {"time_s": [10.0, 25, 25, 25], "lat": [1.5, 1.25, 1.25, -2]})
    time_s, lat = [0, 20, 30, 0, 1], [2, 0xAC, 2, 49, 0, 0, 0x89, 5]
    assert pack(table, {"time_s": "f8", "lat": "f8"}) == [bytes([4, *time_s, *lat])]


def test_a_column_of_another_type_is_refused_rather_than_rounded():
    with pytest.raises(TypeError, match="lat is of float64"):
        pack(Ragged([0, 1], {"lat": [0.1]}), {"lat": "f4"})


@pytest.mark.parametrize("seed", range(10))
def test_lines_come_back_to_seven_decimals(seed):
    rng = np.random.default_rng(seed)
    offsets = offsets_of(rng.choice([1, 2, 200], 5))
    points = {"lat": rng.uniform(-90, 90, offsets[-1]), "lon": rng.uniform(-180, 180, offsets[-1])}
    back = twkb.read_lines(twkb.lines(Ragged(offsets, points)), offsets)
    for name, values in points.items():
        np.testing.assert_array_equal(back[name], values.round(7))
