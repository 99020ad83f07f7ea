"""How large a source may be. All lie well above what trackers and spreadsheets export."""

from odograph.errors import InputError

MB = 1 << 20

MAX_BYTES = 64 * 1024 * MB  # of one source, unpacked
MAX_ROWS = 2_000_000_000  # of a Parquet file, whose size says little about them
MAX_EXPANSION = 250  # GPS data packs 5 to 50 times; deflate can reach 1,000
FREE_EXPANSION_BYTES = 16 * MB  # small sources may pack as tightly as they like
MAX_ARCHIVE_DEPTH = 4
MAX_MEMBERS = 100_000
MAX_NESTING = 64  # of JSON
MAX_LINE_CHARACTERS = 16 * MB
MAX_COLUMNS = 2_000
MAX_JSON_RECORD_BYTES = 128 * MB  # one record is held whole
MAX_TRACK_VALUES = 10_000_000  # of one KML track, which is held whole
MAX_XML_GAP_BYTES = 32 * MB  # between two points of an XML file
MAX_WORKBOOK_TEXT_BYTES = 256 * MB  # of each part of a workbook that is held whole
MAX_TABLE_BYTES = 256 * MB  # of a roster or weather table, which is held whole
MAX_ID_CHARACTERS = 256
MAX_SHOWN_CHARACTERS = 10_000  # of a rejected row
MAX_CHUNK_ROWS = 250_000


def too_large(source: str, excess: str) -> InputError:
    return InputError("too_large", f"{source} has {excess}. Split it into smaller files.")


def too_deep(source: str, what: str, limit: int) -> InputError:
    return InputError("too_deep", f"{source} nests {what} more than {limit} deep. Flatten it.")


def archive_bomb(source: str) -> InputError:
    return InputError(
        "archive_bomb",
        f"{source} unpacks to more than {MAX_EXPANSION} times its size, which GPS data does not. "
        "If it is genuine, send it unpacked.",
    )
