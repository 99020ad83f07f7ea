"""Options that commands share. For those that read fixes, see `odograph.reading.ReadOptions`."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

MOST_DEFAULT_WORKERS = 16

_HELP = {
    "timezone": "Of times without an offset, as Europe/Lisbon.",
    "speed_unit": "kmh, mph, mps or knots.",
    "vehicle_id": "For rows without one.",
    "driver_id": "For rows without one.",
    "vehicle_type": "car, van, truck, bus or motorcycle.",
    "column": "ours=yours, as lat=Breite; trip_id= ignores a column. Repeat for each.",
    "signal": "A further numeric column to keep. Repeat for each.",
    "date_order": "dmy, mdy or ymd.",
    "date": "YYYY-MM-DD, for a file that has only times of day.",
    "start_time": "As 2024-05-14T10:00+02:00, for a file whose times count from its start.",
    "time_unit": "Of times that are numbers: s, ms, us, ns or excel.",
    "repeated_hour": "first or second, when the clocks go back.",
    "week_rollover": "correct or keep dates that are 1,024 weeks old.",
    "encoding": "Of the text, as cp1252.",
    "crs": "Of coordinates that are not degrees, as EPSG:25832.",
    "degrees_scale": "1000000 for coordinates in millionths of a degree.",
}
_TYPES = {"column": list[str], "signal": list[str], "degrees_scale": float}


def is_writable_folder(path: Path) -> bool:
    return path.is_dir() and os.access(path, os.W_OK)


def reads_fixes(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. Its parameter `reading` gets those that were passed."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _HELP if (value := arguments.pop(name)) is not None}
        if pairs := given.pop("column", None):
            if not all("=" in pair for pair in pairs):
                raise typer.BadParameter("Write ours=yours, as lat=Breite.", param_hint="--column")
            split = (pair.split("=", 1) for pair in pairs)
            given["columns"] = {ours: yours or None for ours, yours in split}
        if signals := given.pop("signal", None):
            given["signals"] = signals
        command(reading=given, **arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    signature = inspect.Signature([*own, *map(_parameter, _HELP)])
    with_options.__signature__ = signature  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
    return with_options


def _parameter(name: str) -> inspect.Parameter:
    option = typer.Option(help=_HELP[name], rich_help_panel="If the file leaves it open")
    kind: Any = _TYPES.get(name, str)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )
