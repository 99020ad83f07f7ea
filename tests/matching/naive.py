"""The model of `odograph.matching.costs`, solved slowly: every pair of candidates, then Viterbi.

It works on a plane, with one edge for each direction of each straight way, and knows nothing of
keys, beams, outliers, U-turns or leaving the road.
"""

import heapq
import math
from itertools import pairwise

import numpy as np

NOISE_M, DETOUR_M, TURN_COST, JUNCTION_COST = 5.0, 20.0, 0.8, 0.06


def student(error_m, scale_m):
    return 3 * math.log(1 + (error_m / scale_m) ** 2 / 5)


def candidates(edges, fix):
    for edge in edges:
        a, b = map(np.array, edge)
        length = math.dist(a, b)
        offset = np.clip((fix - a) @ (b - a) / length, 0, length)
        away = math.dist(fix, a + (b - a) * offset / length)
        if away < 14 * NOISE_M:
            yield edge, offset, student(away, NOISE_M)


def routes_from(edges, start):
    """Dijkstra from the end of an edge: the cost and the length up to the start of each other."""
    best, queue = {}, [(0.0, 0.0, start, True)]
    while queue:
        cost, length, edge, first = heapq.heappop(queue)
        if not first:
            if edge in best:
                continue
            best[edge] = cost, length
            cost, length = cost + math.dist(*edge) / DETOUR_M, length + math.dist(*edge)
        choices = [other for other in edges if other[0] == edge[1] and other[1] != edge[0]]
        for other in choices:
            u, v = np.subtract(*edge), np.subtract(*other)
            bend = max(1 - u @ v / math.hypot(*u) / math.hypot(*v), 0) ** 0.75
            turn = (JUNCTION_COST + TURN_COST * bend) * (len(choices) > 1)
            heapq.heappush(queue, (cost + turn, length, other, False))
    return best


def match(segments, fixes):
    """The directed segment of each fix."""
    edges = [*segments, *((b, a) for a, b in segments)]
    routes = {edge: routes_from(edges, edge) for edge in edges}
    states = [(cost, [edge], offset) for edge, offset, cost in candidates(edges, fixes[0])]
    for before, fix in pairwise(fixes):
        straight, following = math.dist(before, fix), []
        for edge, offset, emission in candidates(edges, fix):
            options = []
            for cost, walk, start in states:
                if walk[-1] == edge and offset >= start:
                    step = length = offset - start
                    step /= DETOUR_M
                elif edge in routes[walk[-1]] and offset > 0:
                    ends = math.dist(*walk[-1]) - start + offset
                    step, length = np.add(routes[walk[-1]][edge], (ends / DETOUR_M, ends))
                else:
                    continue
                short = max(straight - length, 0)
                step += short / DETOUR_M + student(short, 1.7 * NOISE_M)
                options.append((cost + step + emission, [*walk, edge], offset))
            following += [min(options)] if options else []
        states = following
    return min(states)[1]
