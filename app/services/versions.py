"""The versions of the algorithms whose results are stored.

Raise one when the same facts would give other results. Each fleet's results are then rebuilt in the
background, from that stage on.
"""

import hashlib

from pydantic_core import to_json

import odograph.scoring

CUTTING = 1
ANALYSIS = 1  # matching, slices and features
SCORING = odograph.scoring.VERSION
DRIVERS = 2  # drivers' models, their tracks and the fleet's model

OUTDATED = 0  # the version of a row whose inputs have changed


def version_of(*inputs: object, bits: int = 56) -> int:
    """A number that stands for these inputs, which may be parameter objects. Never `OUTDATED`."""
    digest = hashlib.sha256(to_json(inputs, fallback=dict)).digest()
    return 1 + (int.from_bytes(digest[:8]) >> (64 - bits))


ALL = version_of(CUTTING, ANALYSIS, SCORING, DRIVERS)
