"""Each month's stored standard, and which one a trip is held to."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, select

from app.db.bulk import fetch
from app.db.engine import transaction
from app.db.tables.behaviour import active_behaviour_models
from app.db.tables.scoring import standards
from app.services import versions
from app.services.fleet_settings import FleetSettings, settings_of
from odograph.scoring import ScoreModel

_MONTH_BITS = 16
_s = standards.c


class InForce(NamedTuple):
    """A fleet's standards. A pin freezes them all, and lends them to the months that have none."""

    ids: dict[int, UUID]  # by month
    pinned: bool
    settings: FleetSettings

    @staticmethod
    def of(db: Connection, fleet_id: int) -> "InForce":
        ids = dict(db.execute(select(_s.month, _s.id).filter_by(fleet_id=fleet_id)).all())
        pinned = db.scalar(select(active_behaviour_models.c.pinned).filter_by(fleet_id=fleet_id))
        return InForce(ids, bool(pinned and ids), settings_of(db, fleet_id))

    def id_for(self, month: int) -> UUID | None:
        if not self.pinned:
            return self.ids.get(month)
        return self.ids[max((m for m in self.ids if m <= month), default=min(self.ids))]

    def version(self, month: int) -> int:
        """Of the scores of that month's trips. Its last bits are the month."""
        params = replace(self.settings.scoring, min_ranked_km=0, min_ranked_share=0)
        inputs = versions.SCORING, self.id_for(month), params, self.settings.timezone
        return versions.version_of(*inputs, bits=40) << _MONTH_BITS | month

    def is_current(self, version: int) -> bool:
        return version == self.version(month_of_version(version))


def month_of_version(version: int) -> int:
    return version % 2**_MONTH_BITS


def load(
    db: Connection, fleet_id: int, month: int | None = None
) -> tuple[InForce, ScoreModel | None]:
    """A month's standard or else the latest, if there is one, and how things stood at the time."""
    while True:
        in_force = InForce.of(db, fleet_id)
        standard_id = in_force.id_for(max(in_force.ids, default=0) if month is None else month)
        try:
            return in_force, _content(fleet_id, standard_id) if standard_id else None
        except LookupError:  # it was fitted again just now
            continue


@lru_cache(maxsize=8)
def _content(fleet_id: int, standard_id: UUID) -> ScoreModel:
    with transaction() as db:
        rows = fetch(db, select(_s.content).filter_by(fleet_id=fleet_id, id=standard_id).limit(1))
    return ScoreModel.from_bytes(rows[0][0])
