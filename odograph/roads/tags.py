"""What OpenStreetMap's tags say about who may drive a way, and in which direction."""

import re
from enum import IntFlag

from odograph.roads.conditions import clauses
from odograph.roads.maxspeed import CODE_KEYS, LIMIT_KEYS, Tags
from odograph.roads.ways import ROAD_CLASSES, WayFlag

_LINKED = ("motorway", "trunk", "primary", "secondary", "tertiary")
# Streets that are not for cars are kept, as closed: buses, taxis and deliveries do use them.
_CLOSED_HIGHWAYS = {
    "pedestrian": "living_street",
    "busway": "service",
    "bus_guideway": "service",
}
HIGHWAYS = {
    **{name: name for name in ROAD_CLASSES if name != "ferry"},
    **{f"{name}_link": name for name in _LINKED},
    **_CLOSED_HIGHWAYS,
    "road": "unclassified",
}
FERRY_ROUTES = ("ferry", "shuttle_train")
MOTOR_KEYS = ("motorcar", "motor_vehicle")
ACCESS_KEYS = (*MOTOR_KEYS, "vehicle", "access")  # the most specific first
OPEN = ("yes", "permissive", "designated")
RESTRICTED = ("private", "destination", "delivery", "customers", "permit")
_CLOSED = ("no", "agricultural", "forestry", "emergency", "psv", "bus", "military")

# A way may be a road if one of these keys has one of its values.
ROAD_TAGS = {
    "highway": (*HIGHWAYS, "construction"),
    "route": FERRY_ROUTES,
    **dict.fromkeys(MOTOR_KEYS, OPEN + RESTRICTED),
}
RESTRICTION_TYPES = ("restriction", "restriction:motorcar")

# Every key that is read, apart from names.
KEYS = (
    *("highway", "route", "construction", "area", "junction", "service", "tunnel", "bridge"),
    *("covered", "oneway", "oneway:conditional", "oneway:motorcar", "oneway:motor_vehicle"),
    *("lit", "sidewalk", "sidewalk:both", "lanes", "motorroad", "expressway"),
    *ACCESS_KEYS,
    *(f"{key}:conditional" for key in ACCESS_KEYS),
    *CODE_KEYS,
    *LIMIT_KEYS,
)
NAME_KEYS = ("name", "ref")


class Hint(IntFlag):
    """What a way's other tags suggest of a limit that is not mapped."""

    BUILT_UP = 1  # it has lamps or a pavement
    WIDE = 2  # two lanes or more each way
    FAST = 4  # reserved for motor vehicles


def classify(tags: Tags) -> tuple[int, int]:
    """A way's index into `ROAD_CLASSES` (-1 if it is no road) and its `WayFlag`s."""
    highway = tags.get("highway", "")
    closed = highway in (*_CLOSED_HIGHWAYS, "construction")
    closed |= tags.get("service") == "emergency_access"
    if highway == "construction":
        highway = tags.get("construction", "")
    if tags.get("route") in FERRY_ROUTES:
        name = "ferry"
    elif highway in HIGHWAYS:
        name = HIGHWAYS[highway]
    elif highway and any(tags.get(key) in OPEN + RESTRICTED for key in MOTOR_KEYS):
        name = "track"  # a path or cycleway that cars are expressly let on
    else:
        return -1, 0
    if tags.get("area") == "yes" or highway == "proposed":
        return -1, 0

    flags = _directions(tags) | _access(tags, closed)
    if highway.endswith("_link"):
        flags |= WayFlag.LINK
    if _is_roundabout(tags):
        flags |= WayFlag.ROUNDABOUT
    if tags.get("tunnel", "no") != "no" or tags.get("covered") == "yes":
        flags |= WayFlag.TUNNEL
    if tags.get("bridge", "no") != "no":
        flags |= WayFlag.BRIDGE
    return ROAD_CLASSES.index(name), flags


def hints_of(tags: Tags) -> Hint:
    hints, sidewalk = Hint(0), tags.get("sidewalk") or tags.get("sidewalk:both")
    if tags.get("lit") == "yes" or sidewalk in ("both", "left", "right", "yes", "separate"):
        hints |= Hint.BUILT_UP
    lanes = re.fullmatch("[0-9]{1,2}", tags.get("lanes", ""))
    if lanes and int(lanes[0]) >= 2 * _directions(tags).bit_count():
        hints |= Hint.WIDE
    if "yes" in (tags.get("motorroad"), tags.get("expressway")):
        hints |= Hint.FAST
    return hints


def name_of(tags: Tags) -> str:
    """The name, or else the road number, or else nothing."""
    return next(filter(None, map(tags.get, NAME_KEYS)), "")


def implied_oneway(tags: Tags) -> str:
    """What a missing `oneway` tag means."""
    return "yes" if tags.get("highway") == "motorway" or _is_roundabout(tags) else "no"


def _is_roundabout(tags: Tags) -> bool:
    return tags.get("junction") in ("roundabout", "circular")


def _directions(tags: Tags) -> WayFlag:
    """Each direction that is legal at some time."""
    keys = ("oneway:motorcar", "oneway:motor_vehicle", "oneway")
    plain = next((tags[key] for key in keys if key in tags), implied_oneway(tags))
    flags = WayFlag(0)
    for value in (plain, *(value for value, _ in clauses(tags.get("oneway:conditional", "")))):
        if value not in ("-1", "reverse"):
            flags |= WayFlag.FORWARD
        if value not in ("yes", "1", "true"):
            flags |= WayFlag.BACKWARD
    return flags


def _access(tags: Tags, closed_by_default: bool) -> WayFlag:
    """A way that is closed only at times, or to some, is restricted."""
    flag = WayFlag.CLOSED if closed_by_default else WayFlag(0)
    # `access=yes` on a pedestrian street speaks of pedestrians.
    for key in reversed(ACCESS_KEYS[:-1] if closed_by_default else ACCESS_KEYS):
        values = set(tags.get(key, "").replace(" ", "").split(";"))
        if values.intersection(OPEN):
            flag = WayFlag(0)
        elif values.intersection(RESTRICTED):
            flag = WayFlag.RESTRICTED
        elif values.intersection(_CLOSED):
            flag = WayFlag.CLOSED
        if flag == WayFlag.CLOSED and any(
            value in OPEN + RESTRICTED for value, _ in clauses(tags.get(f"{key}:conditional", ""))
        ):
            flag = WayFlag.RESTRICTED
    return flag


def restriction_kind(tags: Tags) -> str | None:
    """`no` or `only` for a turn restriction that binds cars at all times, else None."""
    keys = ("restriction:motorcar", "restriction:motor_vehicle", "restriction")
    value = next((tags[key] for key in keys if key in tags), "")
    exempt = set(tags.get("except", "").replace(" ", "").split(";"))
    at_times = any(key in tags for key in ("restriction:conditional", "hour_on", "day_on", "time"))
    if exempt.intersection(ACCESS_KEYS) or at_times or value.endswith("_on_red"):
        return None
    kind = value.partition("_")[0]
    return kind if kind in ("no", "only") else None
