"""A GeoJSON file of any length, a few features in memory at a time."""

from collections.abc import Iterator
from itertools import islice

_FEATURES_AT_ONCE = 1_000


def feature_collection(features: Iterator[tuple[str, str]]) -> Iterator[bytes]:
    """The parts of the file, from each feature's geometry and properties as JSON text."""
    yield b'{"type":"FeatureCollection","features":['
    separator = ""
    while lines := [
        f'\n{{"type":"Feature","geometry":{geometry},"properties":{properties}}}'
        for geometry, properties in islice(features, _FEATURES_AT_ONCE)
    ]:
        yield (separator + ",".join(lines)).encode()
        separator = ","
    yield b"\n]}\n"
