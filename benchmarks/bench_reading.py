"""Reading clean CSV beside a bare pyarrow read, and ten million fixes beside one million."""

import gzip
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pandas as pd
from pyarrow import csv, json
from python_calamine import CalamineWorkbook

from benchmarks import harness
from odograph.reading import read_fixes

MILLION = 1_000_000


class Streamed(NamedTuple):
    fixes: int
    cpu_s: float
    peak_mb: float


def count(path):
    return sum(len(chunk.fixes) for chunk in read_fixes(path))


def stream(path, repeats):
    # Averaged, so that a short read is not timed at a luckier moment than a long one.
    seconds = harness.cpu_seconds(lambda: [count(path) for _ in range(repeats)], 2) / repeats
    return Streamed(count(path), seconds, harness.memory_mb())


def other_formats(path):
    """Microseconds of CPU time for a fix of the same table, in each format.

    Ours, and that of the fastest library alone, which finds no columns and checks nothing.
    """
    table = pd.read_csv(path, nrows=MILLION // 5)
    writers = {
        "CSV": partial(table.to_csv, index=False),
        "JSON": partial(table.to_json, orient="records"),
        "JSON Lines": partial(table.to_json, orient="records", lines=True),
        "XLSX": partial(table[: len(table) // 4].to_excel, index=False),
    }
    bare = {
        "CSV": csv.read_csv,
        "JSON": lambda file: orjson.loads(file.read_bytes()),
        "JSON Lines": json.read_json,
        "XLSX": lambda file: CalamineWorkbook.from_path(file).get_sheet_by_index(0),
    }
    for name, write in writers.items():
        write(copy := path.with_name(f"copy.{name.split()[0].lower()}"))
        seconds = [harness.cpu_seconds(partial(read, copy)) for read in (count, bare[name])]
        yield name, 1e6 * np.array(seconds) / count(copy)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        gzip.open(harness.DATA / "ved/traces.csv.gz") as ved,
    ):
        header, body = next(ved), b"".join(next(ved) for _ in range(MILLION))
        one, ten = Path(folder, "one.csv"), Path(folder, "ten.csv")
        one.write_bytes(header + body)
        with ten.open("wb") as file:
            file.writelines([header, *[body] * 10])
        reads = {"pyarrow.csv": lambda: csv.read_csv(one), "odograph": lambda: count(one)}
        cpu = np.array([harness.cpu_seconds(read) for read in reads.values()])
        wall = np.array([harness.wall_seconds(read) for read in reads.values()])
        formats = dict(other_formats(one))
        small = harness.in_new_process(stream, one, 10)
        large = harness.in_new_process(stream, ten, 1)
    harness.table(
        "A million rows of VED",
        ["reader", "CPU s", "wall s"],
        zip(reads, cpu.round(3), wall.round(3), strict=True),
    )
    harness.table(
        "The same table in other formats",
        ["format", "CPU µs a fix", "times CSV's", "the bare parser's µs"],
        [
            (name, f"{ours:.2f}", f"{ours / formats['CSV'][0]:.1f}", f"{bare:.2f}")
            for name, (ours, bare) in formats.items()
        ],
    )
    harness.table(
        "Streaming one CSV",
        ["fixes", "CPU s", "peak MB"],
        [(f"{n:,}", f"{s:.2f}", f"{mb:.0f}") for n, s, mb in (small, large)],
    )
    harness.target("speed beside bare pyarrow, by CPU time", cpu[0] / cpu[1], at_least=0.5)
    harness.target("speed beside bare pyarrow, by the clock", wall[0] / wall[1], at_least=0.5)
    harness.target("peak MB for ten million fixes", large.peak_mb, at_most=1000)
    rate = 10 * small.cpu_s / large.cpu_s
    harness.target("rate for ten million over that for one", rate, at_least=0.9)
