import pickle

import numpy as np
import pytest

from odograph.archive import Contents, Stored
from odograph.errors import InputError
from odograph.localtime import local_seconds, zone_at
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories


def groups(table, name):
    return [part.tolist() for part in np.split(table[name], table.offsets[1:-1])]


@pytest.fixture
def table():
    return Ragged([0, 2, 2, 5], {"a": np.arange(5), "wide": np.arange(10.0).reshape(5, 2)})


def test_take_and_where_keep_rows_with_their_groups(table):
    assert groups(table.take([2, 1, 0]), "a") == [[2, 3, 4], [], [0, 1]]
    assert groups(table.where(table["a"] % 2 == 1), "a") == [[1], [], [3]]
    assert len(table.take([])) == 0


def test_packed_groups_come_back_in_any_order(table):
    back = Ragged.unpack(table.pack()[::-1])
    assert groups(back, "wide") == groups(table, "wide")[::-1]
    assert back["a"].dtype == np.int64


def test_a_column_that_one_table_lacks_is_unknown_there():
    with_speed = Ragged([0, 1], {"t": [1.0], "speed": np.float32([5])})
    back = Ragged.unpack(with_speed.pack() + Ragged([0, 1], {"t": [2.0]}).pack())
    np.testing.assert_array_equal(back["speed"], np.float32([5, np.nan]), strict=True)


class Box(Stored):
    KIND = "box"

    def __init__(self, held):
        self.held = held

    def contents(self):
        return self.held

    @classmethod
    def restore(cls, contents):
        return cls(contents)


def test_stored_arrays_survive_a_file(tmp_path):
    arrays = {"odd": np.int8([1, 2, 3]), "grid": np.eye(3)[:, :2], "none": np.empty((0, 4))}
    Box(Contents({"k": 2}, arrays)).save(tmp_path / "box")
    meta, back = Box.load(tmp_path / "box").held
    assert meta == {"k": 2}
    for name, array in arrays.items():
        np.testing.assert_array_equal(back[name], array, strict=True)


def test_a_newer_or_foreign_file_is_refused():
    newer = type("Newer", (Box,), {"FORMAT": 2})(Contents({}, {}))
    with pytest.raises(InputError, match="newer"):
        Box.from_bytes(newer.to_bytes())
    with pytest.raises(InputError, match="not a saved"):
        Box.from_bytes(b"lat,lon")


def test_frames_carry_their_trip_keys():
    trips = Trajectories.from_arrays([0, 1.5, 9], [1, 2, 3], [4, 5, 6], lengths=[2, 1])
    frame = trips.take([1, 0]).frame()
    assert frame.trip_id.tolist() == ["1", "0", "0"]
    assert frame.time.iloc[2].isoformat() == "1970-01-01T00:00:01.500000+00:00"


def test_local_time_follows_daylight_saving():
    noon_utc = np.array([1704110400.0, 1719835200.0])  # 1 January and 1 July 2024
    assert (local_seconds(noon_utc, zone_at(52.5, 13.4)) % 86400 / 3600).tolist() == [13, 14]


def test_a_pickled_table_stays_read_only(table):
    back = pickle.loads(pickle.dumps(table))
    assert groups(back, "a") == groups(table, "a")
    assert not any(array.flags.writeable for array in (back.offsets, *back.columns.values()))


def test_a_saved_file_that_is_cut_short_anywhere_is_refused():
    class Saved(Stored):
        KIND = "thing"

        def contents(self):
            return Contents({}, {"a": np.arange(3), "b": np.ones(2)})

    whole = Saved().to_bytes()
    for length in range(len(whole)):
        with pytest.raises(InputError, match=r"cut short|not a saved"):
            Saved.from_bytes(whole[:length])
