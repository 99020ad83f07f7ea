"""Find the column that tells a sheet's vehicles apart, where none is named so."""

import re
from collections.abc import Callable, Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.geo import distances_m
from odograph.reading.columns.content import FRACTION, METHOD, Content
from odograph.reading.columns.whereabouts import Steps, Whereabouts
from odograph.reading.limits import MB
from odograph.reading.tables.sheets import TRACK, TRACK_NUMBER, Batch
from odograph.reading.values.cells import as_text, mostly
from odograph.reading.values.speeds import FASTEST_MPS
from odograph.reading.values.unit_names import plain

_MARK = "(id|uuid|key|name|code|no|nr|number)?"
_USUAL_NAMES = (
    f"uid|(user|participant|subject|person|respondent|courier|rider|phone|device){_MARK}",
    *("tid", "id", "name"),
)
_OF_A_DEVICE = re.compile(r"(?i)device|user|phone|tracker|serial|topic")
_OF_QUALITY = re.compile(
    r"(?i)provider|source|stat[eu]|type|mode$|fix|qual|dop|sat|signal|event|acc"
)
_ENDS = ["min", "max"]
_MOST_CANDIDATES = 12
_SEARCHED_BYTES = 48 * MB  # of cells, which a `Replay` still holds

Fixes = Callable[[Batch], pa.Table]  # a row for each of the batch's, null where it is no fix


def by_usual_name(content: Content, free: list[str], fixes: Fixes) -> str | None:
    """A bare "id", "name" or "user" is the vehicle's if its values repeat, and are not streets."""
    usual = (name for words in _USUAL_NAMES for name in free if re.fullmatch(words, plain(name)))
    return next(
        (n for n in usual if content.repeats(n) and not _drives_on(content, n, fixes)), None
    )


def _drives_on(content: Content, name: str, fixes: Fixes) -> bool:
    """Whether a column changes now and then in the middle of one unbroken drive."""
    rows = fixes(content.batch).append_column("id", as_text(content.batch.column(name))).to_pandas()
    before = rows.shift()
    changes = (rows.id != before.id) & (rows.index > 0)
    step_s, step_m = (
        (rows.time_s - before.time_s).abs(),
        distances_m(before.lat, before.lon, rows.lat, rows.lon),
    )
    unbroken = (step_s < 120) & (step_m < FASTEST_MPS * step_s)
    return 2 <= changes.sum() < 0.3 * len(rows) and unbroken[changes].mean() > 0.8


def by_movement(
    content: Content,
    free: list[str],
    batches: Iterable[Batch],
    fixes: Fixes,
    named: str | None,
    trip: str | None,
) -> str | None:
    """The column by which fixes that leap to and fro fall into tracks that can be driven.

    One that is `named` as the vehicle gives way to it only if it leaves such leaps. Only steps
    within a `trip` count, since trips may overlap in time.
    """
    candidates = [
        name
        for name in free
        if not _OF_QUALITY.search(name)
        and content.repeats(name)
        and not mostly(content.text(name), f"{FRACTION}|{METHOD}")
    ]
    candidates.sort(key=lambda name: not re.search(r"(?i)(id|name|n[or]|number)\W*$", name))
    if not (candidates := candidates[:_MOST_CANDIDATES]):
        return None
    whereabouts, searched = Whereabouts(), 0
    for batch in [content.batch] if named else batches:
        table = fixes(batch).append_column("trip", as_text(batch.column(trip or "")))
        for name in [*candidates, named or ""]:
            table = table.append_column(f"by {name}", as_text(batch.column(name)))
        whereabouts.add(table.filter(table["time_s"].is_valid()))
        if (searched := searched + batch.cells.nbytes) > _SEARCHED_BYTES:
            break
    together, found = whereabouts.steps(f"by {named or ''}"), []
    many = together.impossible >= max(3, 0.2 * together.total)
    for name in candidates:
        apart = whereabouts.steps(f"by {name}")
        zigzags = _OF_A_DEVICE.search(name) and together.length_m > 2 * apart.length_m + 5_000
        zigzags = zigzags or _straightens(together, apart)
        # A device that seldom reports makes few of the steps, but a leap whenever it does.
        changes = whereabouts.changes(f"by {name}")
        seldom = apart.driving and together.far >= max(3, changes / 3)
        # A trip is said to be one drive, so it is parted only where it plainly holds another.
        leaps = many and (not trip or (apart.driving and together.impossible >= changes / 2))
        if (
            leaps or seldom or (zigzags and not named)
        ) and 10 * apart.impossible <= together.impossible:
            found.append(name)
    return min(found, key=lambda name: whereabouts.distinct(f"by {name}"), default=None)


def _straightens(together: Steps, apart: Steps) -> bool:
    """Whether fixes that go to and fro, as between two vehicles near each other, drive on apart."""
    to_and_fro = together.reversals > max(10, together.turns / 2)
    straight = 5 * apart.reversals < apart.turns and apart.turns > together.turns / 2
    return to_and_fro and straight and apart.moving > 1


def by_tracks(batches: Iterable[Batch], fixes: Fixes) -> str | None:
    """Tracks that overlap in time are different vehicles: by name, if that tells them apart."""
    parts = []
    for batch in batches:
        cells = {name: as_text(batch.column(name)) for name in (TRACK, TRACK_NUMBER)}
        table = pa.table(cells | {"time_s": fixes(batch)["time_s"]})
        table = table.filter(pc.and_(table["time_s"].is_valid(), table[TRACK_NUMBER].is_valid()))
        parts.append(table.to_pandas().fillna({TRACK: ""}).groupby(list(cells)).time_s.agg(_ENDS))
    spans = pd.concat(parts).groupby(level=[0, 1]).agg(dict(zip(_ENDS, _ENDS, strict=True)))
    if not _overlap(spans):
        return None
    names = spans.index.get_level_values(0)
    return (
        TRACK_NUMBER
        if "" in names or any(_overlap(own) for _, own in spans.groupby(names))
        else TRACK
    )


def _overlap(spans: pd.DataFrame) -> bool:
    """For more than a minute, or half a track: one may begin a moment before another ends."""
    spans = spans.sort_values("min")
    shared_s = spans["max"].cummax().shift().clip(upper=spans["max"]) - spans["min"]
    return bool((shared_s > ((spans["max"] - spans["min"]) / 2).clip(upper=60)).any())
