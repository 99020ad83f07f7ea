"""The search's queue: a binary heap of `step.queued` records, the least priority first.

numba's `heapq` needs an allocated list. Here the top also stays in its place while its successors
are found, since the first of those can replace it, and often belongs there.
"""

from odograph.arrays import Array
from odograph.jit import bare_helper
from odograph.matching.records import unsigned, widen
from odograph.roads.layout import Record


@bare_helper
def take(queue: Array, step: Record) -> int:
    """The top's label. `release` the top before reading the heap again."""
    step.taken = True
    return widen(queue[0].label)


@bare_helper
def release(queue: Array, step: Record) -> None:
    """Remove the top that was taken, unless it has been replaced."""
    if step.taken:
        step.queued -= 1
        _replace_top(queue, step, queue[step.queued].priority, widen(queue[step.queued].label))


@bare_helper
def push(queue: Array, step: Record, priority: float, label: int) -> None:
    if step.taken:
        _replace_top(queue, step, priority, label)
        return
    i = widen(step.queued)
    step.queued += 1
    while i > 0 and queue[unsigned((i - 1) >> 1)].priority > priority:
        queue[unsigned(i)] = queue[unsigned((i - 1) >> 1)]
        i = (i - 1) >> 1
    queue[unsigned(i)].priority, queue[unsigned(i)].label = priority, label


@bare_helper
def _replace_top(queue: Array, step: Record, priority: float, label: int) -> None:
    size, step.taken = widen(step.queued), False
    i, child = 0, 1
    while child < size:
        other = min(child + 1, size - 1)
        left, right = queue[unsigned(child)].priority, queue[unsigned(other)].priority
        if min(left, right) >= priority:
            break
        child += right < left
        queue[unsigned(i)] = queue[unsigned(child)]
        i, child = child, 2 * child + 1
    queue[unsigned(i)].priority, queue[unsigned(i)].label = priority, label
