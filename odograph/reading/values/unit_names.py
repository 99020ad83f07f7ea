"""Units, as headers and cells spell them."""

import re
import unicodedata

UNIT_WORDS = {"kmh": "km/h", "mph": "mph", "mps": "m/s", "knots": "knots"}

_SPEED_SPELLINGS = {
    "kmh": "kmh kph kmph kmhr kmh1 kmt kmu kmperhour kilometersperhour kilometresperhour кмч "
    "kilometershour kilometreshour",
    "mph": "mph mih mileshour milesperhour",
    "mps": "mps ms msec ms1 meterspersecond metrespersecond meterssecond metressecond мс",
    "knots": "knots knot kn kt kts knoten",
}
SPEED_UNITS = {word: unit for unit, words in _SPEED_SPELLINGS.items() for word in words.split()}
TIME_UNITS = {"s": "s", "sec": "s", "seconds": "s", "us": "us", "ns": "ns"} | dict.fromkeys(
    ("ms", "millis", "milliseconds"), "ms"
)
# What to multiply by, for metres, m/s² and degrees.
FACTORS = {"ft": 0.3048, "feet": 0.3048, "g": 9.80665, "rad": 57.29577951308232}
FACTORS |= {"e5": 1e-5, "e6": 1e-6, "e7": 1e-7, "semicircles": 180 / 2**31}
FACTORS |= dict.fromkeys(("m", "meters", "metres", "mps2", "ms2", "deg", "degrees", "dd"), 1.0)

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def plain(text: str) -> str:
    """Letters and digits only, without case or accents: how names and units are compared."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKD", text).casefold())


def speed_unit_named(text: str | None) -> str | None:
    """The key of `MPS_PER_UNIT` for a spelling such as "km/h" or "kts"."""
    return SPEED_UNITS.get(plain(text or ""))
