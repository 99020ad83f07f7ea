"""What `odograph match` reads: a file of any size and order, a few vehicles at a time."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from odograph.arrays import Ints
from odograph.cutting import CutParams
from odograph.cutting.by_vehicle import ByVehicle
from odograph.cutting.from_files import Tally
from odograph.cutting.stand_ins import with_stand_ins
from odograph.ragged import Ragged
from odograph.reading import ReadOptions, read_fixes
from odograph.trajectories import Trajectories


class SortedTraces:
    """Reads the file into `scratch`, and gives back in parts what `read_trajectories` would."""

    def __init__(self, file: Path, options: dict[str, Any], scratch: Path) -> None:
        self._tally = Tally()
        tables = map(self._tally.add, read_fixes(file, ReadOptions(**options)))
        paths = (scratch / f"{number}.arrow" for number in count())
        self._vehicles = ByVehicle(tables, lambda fixes: _OnDisk(fixes, next(paths)))
        self._tally.require_fixes()

    def parts(self) -> Iterator[Trajectories]:
        """In order of vehicle."""
        named = self._vehicles.named_drivers()
        for assembly in self._vehicles.assemblies(CutParams()):
            found = assembly.trajectories
            yield Trajectories(with_stand_ins(found.trips, named), found.fixes)

    def notes(self) -> list[str]:
        """What was rejected, inferred or is in doubt. Ask once all the parts have been read."""
        return [*self._tally.losses(), *self._tally.inferences(), *self._vehicles.notes()]


class _OnDisk:
    def __init__(self, fixes: Ragged, path: Path) -> None:
        self._offsets, self._path = fixes.offsets, str(path)
        batch = pa.record_batch(fixes.columns)
        with pa.ipc.new_file(self._path, batch.schema) as writer:
            writer.write_batch(batch)

    def take(self, groups: Ints) -> Ragged:
        """A copy of these groups. The file is mapped, so the others are not read."""
        with pa.memory_map(self._path) as file:
            batch = pa.ipc.open_file(file).get_batch(0)
            columns = {name: batch[name].to_numpy() for name in batch.schema.names}
            return Ragged(self._offsets, columns).take(groups)
