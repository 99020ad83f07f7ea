"""Play trajectories through `follow`, as a service would."""

import numpy as np
import pandas as pd

from odograph.behaviour import readable
from odograph.live import FIX, add, follow, fresh_progress, thinned
from odograph.localtime import timestamps
from odograph.ragged import Ragged
from odograph.scoring.verdicts import worded


def records(frame):
    fixes = np.full(len(frame), np.nan, FIX)
    fixes["time_s"] = (frame.time - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    frame = frame.assign(speed_mps=frame.speed_kmh / 3.6) if "speed_kmh" in frame else frame
    for name in set(FIX.names) & set(frame):
        fixes[name] = frame[name]
    return fixes


class Feed:
    """Collects `slices`, `events` and the `closed` trips. Each `push` is one step."""

    def __init__(self, names, rules):
        self.names, self.rules = pd.Index(names), rules
        self.progress = fresh_progress(len(names))
        self.recent = [np.empty(0, FIX)] * len(names)
        self.steps, self.closed, self.events = [], [], []

    def push(self, frame):
        used, vehicle = np.unique(self.names.get_indexer(frame.vehicle_id), return_inverse=True)
        held = np.frombuffer(b"".join(self.recent[k].tobytes() for k in used), FIX)
        offsets = np.cumsum([0, *(len(self.recent[k]) for k in used)])
        recent = Ragged(offsets, {name: held[name] for name in FIX.names})
        recent, earliest_s = add(recent, vehicle, records(frame))
        names, progress = self.names[used], self.progress[used]
        labels = {"trip_id": "", "vehicle_id": names, "driver_id": names, "vehicle_type": None}
        found = follow(recent, earliest_s, pd.DataFrame(labels), progress, self.rules)
        self.progress[used] = progress
        recent = thinned(recent, progress, self.rules.cutting)
        held = np.rec.fromarrays([recent[name] for name in FIX.names], FIX).view(np.ndarray)
        for k, own in zip(used, np.split(held, recent.offsets[1:-1]), strict=True):
            self.recent[k] = own
        if found:
            ended = zip(names[found.vehicle], found.progress, strict=True)
            self.closed += [(v, p["start_s"], p["end_s"]) for v, p in ended if not p["open"]]
            if len(found.slices):
                seen = timestamps(found.progress["seen_s"][found.labels.group])
                self.steps.append(
                    found.slices.frame().assign(
                        **readable(found.labels), **worded(found.labels), seen=seen
                    )
                )
            if found.new_events.any():
                self.events.append(found.events.frame()[found.new_events])

    def one_by_one(self, frame):
        """Each step has every vehicle's next row."""
        for _, step in frame.groupby(frame.groupby("vehicle_id").cumcount().to_numpy()):
            self.push(step)
        return self

    @property
    def slices(self):
        return pd.concat(self.steps, ignore_index=True)


def agreement(provisional, final, columns=("label",)):
    """The share of the final slices' seconds for which the latest provisional one says the same."""

    def seconds(slices):
        end_s = (slices.end - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
        last, count = (
            np.floor(end_s),
            np.floor(end_s) - np.floor(end_s - slices.weight_s.to_numpy()),
        )
        rows = slices.iloc[np.repeat(np.arange(len(slices)), count.astype(int))]
        back = rows.groupby(level=0).cumcount().to_numpy()
        rows = rows.assign(second=np.repeat(last, count.astype(int)) - back)
        rows = rows.drop_duplicates(["vehicle_id", "second"], keep="last")
        return rows.set_index(["vehicle_id", "second"])[list(columns)].astype(str).fillna("null")

    truth = seconds(final.reset_index(drop=True))
    said = seconds(provisional.reset_index(drop=True)).reindex(truth.index)
    return float((said == truth).all(axis=1).mean())
