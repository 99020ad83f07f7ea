"""Files and frames to trajectories, in one call."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from odograph.blocks import collect
from odograph.cutting.by_vehicle import ByVehicle
from odograph.cutting.from_frames import OwnColumns, as_source
from odograph.cutting.params import CutParams
from odograph.cutting.stand_ins import with_stand_ins
from odograph.cutting.stops import Sightings, stops
from odograph.errors import InputError, expect, suggestion
from odograph.geometry import geo_frame
from odograph.ragged import Ragged
from odograph.reading import Chunk, Layout, ReadOptions, read_fixes
from odograph.trajectories import Trajectories

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_NO_TRIP = (
    "No trip was found: the vehicles stayed where they were, or their fixes are over half an hour "
    "apart, or state an accuracy worse than 200 m."
)


@dataclass
class Tally:
    """What became of the rows of a source, kept as its chunks go by."""

    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: list[dict[str, Any]] = field(default_factory=list)  # the first row of each reason
    layouts: dict[str, Layout] = field(default_factory=dict)

    def add(self, chunk: Chunk) -> pa.Table:
        """Count a chunk's rows, and pass on its fixes."""
        self.rows += chunk.rows
        self.layouts[chunk.layout.source] = chunk.layout
        if len(chunk.rejected):
            rejected = chunk.rejected.to_pandas()
            new = rejected[~rejected["reason"].isin(self.rejected)].drop_duplicates("reason")
            self.examples += new.to_dict("records")
            self.rejected.update(rejected["reason"])
        return chunk.fixes

    @property
    def usable(self) -> int:
        return self.rows - self.rejected.total()

    def causes(self) -> str:
        """The first rejected row of each kind, with what to change."""
        return " ".join(f"Row {row['row']}: {row['detail'].rstrip('.')}." for row in self.examples)

    def losses(self) -> list[str]:
        """A note on the rejected rows, if there are any."""
        count = self.rejected.total()
        return [f"{count:,} of {self.rows:,} rows were rejected. {self.causes()}"] if count else []

    def inferences(self) -> list[str]:
        return list(dict.fromkeys(note for one in self.layouts.values() for note in one.notes))

    def require_fixes(self) -> None:
        if not self.rows:
            raise InputError("no_fixes", "There are no rows of fixes in this file.")
        if not self.usable:
            raise InputError("no_fixes", f"None of {self.rows:,} rows is usable. {self.causes()}")


@dataclass(frozen=True, repr=False)
class ReadTrajectories(Trajectories):
    """Trajectories, with an account of every row that they were read from."""

    rows: int
    duplicates: int
    rejected: pd.DataFrame  # source, row, reason, detail, text
    layouts: list[Layout]
    notes: list[str]  # what was inferred or is in doubt
    sightings: list[Sightings]

    def stops(self) -> pd.DataFrame:
        return stops(self, self.sightings)

    def geo_stops(self) -> "GeoDataFrame":
        """`stops`, with a point for each."""
        return geo_frame(self.stops())


def read_trajectories(
    source: Any, *, cutting: CutParams | None = None, **options: Any
) -> ReadTrajectories:
    """Read a source, clean it and cut it into trips.

    A source is a path, a binary file, a data frame, MovingPandas trajectories, or a list of those.
    `options` are those of `ReadOptions`, such as `columns=` and `timezone=`. Rows that cannot be
    used cause one warning, and are listed in `rejected`.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    expect(cutting, CutParams | None, "CutParams for cutting")
    known = [option.name for option in fields(ReadOptions)]
    for name in options.keys() - known:
        raise InputError("bad_option", f"There is no option {name}. {suggestion(name, known)}")
    read_options, tally, rejected, own = ReadOptions(**options), Tally(), [], OwnColumns()

    def tables() -> Iterator[pa.Table]:
        for given in sources:
            one, its_options = as_source(given, read_options)
            is_frame = isinstance(one, pd.DataFrame)
            for chunk in read_fixes(one, its_options, numbered=is_frame):
                rejected.append(chunk.rejected)
                yield own.numbered(tally.add(chunk))
            if is_frame:
                own.add(one, chunk.layout)

    vehicles = ByVehicle(tables())
    tally.require_fixes()
    for message in tally.losses():
        warnings.warn(message, stacklevel=2)
    trips, sightings, distinct = [], [], []

    def fixes() -> Iterator[Ragged]:
        for assembly in vehicles.assemblies(cutting or CutParams()):
            trips.append(assembly.trajectories.trips)
            sightings.append(Sightings.of(assembly))
            distinct.append(assembly.distinct.rows)
            yield assembly.trajectories.fixes

    found, own_columns = own.split(collect(fixes(), tally.usable))
    # A block that has no text in a column leaves it untyped.
    joined = trips[0] if len(trips) == 1 else pd.concat(trips, ignore_index=True).infer_objects()
    return ReadTrajectories(
        with_stand_ins(joined, set(joined["driver_id"][joined["named"]])),
        found,
        own_columns=own_columns,
        rows=tally.rows,
        duplicates=max(0, tally.usable - sum(distinct)),
        rejected=pa.concat_tables(rejected).to_pandas(use_threads=False),
        layouts=list(tally.layouts.values()),
        notes=[*tally.inferences(), *vehicles.notes(), *([] if len(found) else [_NO_TRIP])],
        sightings=sightings,
    )
