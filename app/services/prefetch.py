"""Overlap making a stream's items with using them."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, none of which is None. Each is made while the one before is used."""
    source, thread = iter(items), ThreadPoolExecutor(1)
    try:
        coming = thread.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, source, None)
            yield item
    finally:
        thread.shutdown(wait=False)
