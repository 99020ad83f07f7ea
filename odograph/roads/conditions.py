"""The conditions of OpenStreetMap's `value @ condition` tags, as far as fixes can decide them."""

import re
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools
from odograph.roads.limits import MINUTES_PER_DAY, MINUTES_PER_WEEK

_DAYS = ("mo", "tu", "we", "th", "fr", "sa", "su")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The lightest and heaviest that each vehicle type can be, in tonnes of permitted weight.
_TONNES = {
    "car": (0.5, 3.5),
    "van": (1.0, 3.5),
    "truck": (3.501, 60.0),
    "bus": (3.501, 30.0),
    "motorcycle": (0.05, 1.0),
}
_WEIGHT = re.compile(r"(?:max)?weight(?:rating)?\s*([<>])(=?)\s*(\d+(?:\.\d+)?)\s*t?")
_SPAN = r"(\d\d?):(\d\d)\s*-\s*(\d\d?):(\d\d)"
_SEPARATOR = r"[\s,:]*"
_MOST_PERIODS = 24  # each `and` multiplies them


def _names(names: tuple[str, ...]) -> str:
    one = f"(?:{'|'.join(names)})"
    return rf"(?:{one}(?:\s*-\s*{one})?\b{_SEPARATOR})*"


_HOURS = re.compile(
    rf"(?P<months>{_names(_MONTHS)})(?P<days>{_names(_DAYS)})(?P<spans>(?:{_SPAN}{_SEPARATOR})*)"
)


class Period(NamedTuple):
    months: tuple[int, ...]  # 1 to 12
    week_minutes: tuple[tuple[int, int], ...]
    certain: bool  # false if it also needs something unknown, such as rain or a school day


def clauses(tag: str) -> list[tuple[str, str]]:
    """The values and conditions of `60 @ (23:00-05:00); 80 @ wet`."""
    parts = re.findall(r"([^@;]*)@((?:\([^()]*\)|[^;])*)", tag)
    return [(value.strip(), re.sub(r"[()]", "", when).strip().lower()) for value, when in parts]


def periods(condition: str, vehicle_type: str) -> list[Period]:
    """When a condition may hold for a type of vehicle."""
    certain = True
    times = [(set(range(12)), np.ones(MINUTES_PER_WEEK, bool))]
    for term in re.split(r"\s+and\s+", condition):
        if weight := _WEIGHT.fullmatch(term):
            sign, equal, tonnes = (1 if weight[1] == ">" else -1), weight[2], float(weight[3])
            excess = [sign * (own - tonnes) for own in _TONNES[vehicle_type]]
            holds = [over >= 0 if equal else over > 0 for over in excess]
            if not any(holds):
                return []
            certain &= all(holds)
        elif hours := _opening_hours(term):
            times = [(m & months, w & week) for m, w in times for months, week in hours]
            del times[_MOST_PERIODS:]
        else:
            certain = False
    return [
        Period(tuple(sorted(month + 1 for month in months)), _spans(week), certain)
        for months, week in times
    ]


def _opening_hours(text: str) -> list[tuple[set[int], Bools]] | None:
    """Months and minutes of the week for each rule of the text; None unless all is understood."""
    text = text.replace("24/7", "00:00-24:00")
    rules = []
    for rule in filter(None, re.split(r"\s*;\s*|(?<=\d)\s*,\s*(?=[a-z])", text)):
        if not (found := _HOURS.fullmatch(rule)):
            return None
        week = np.zeros(MINUTES_PER_WEEK, bool)
        for span in re.findall(_SPAN, found["spans"]) or [(0, 0, 24, 0)]:
            start, end = (60 * int(hour) + int(minute) for hour, minute in (span[:2], span[2:]))
            minutes = np.arange(start, end if end > start else end + MINUTES_PER_DAY)
            for day in _members(found["days"], _DAYS):
                week[(day * MINUTES_PER_DAY + minutes) % MINUTES_PER_WEEK] = True
        rules.append((_members(found["months"], _MONTHS), week))
    return rules


def _members(text: str, names: tuple[str, ...]) -> set[int]:
    """The indices that `mo-we,sa` stands for; all of them for no text. Ranges may wrap."""
    members: set[int] = set()
    for first, last in re.findall(r"([a-z]+)(?:\s*-\s*([a-z]+))?", text):
        start = names.index(first)
        count = (names.index(last or first) - start) % len(names) + 1
        members.update((start + step) % len(names) for step in range(count))
    return members or set(range(len(names)))


def _spans(week: Bools) -> tuple[tuple[int, int], ...]:
    changes = np.flatnonzero(np.diff(week, prepend=False, append=False)).tolist()
    return tuple(zip(changes[::2], changes[1::2], strict=True))
