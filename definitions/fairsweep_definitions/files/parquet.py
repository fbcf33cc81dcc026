"""Reading the rows of a Parquet file."""

import datetime
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.values import Binary
from fairsweep_definitions.errors import FairsweepError, InputError, SetupError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES, megabytes
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.decoding import open_seekable, read_start
from fairsweep_definitions.files.reading import Reading

_BATCH_ROWS = 256


def read_parquet(path: Path, reading: Reading) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        import pyarrow.parquet
    except ImportError:
        fix = "Run `pip install 'fairsweep[parquet]'`."
        raise SetupError(f"reading {path.name} needs pyarrow", fix=fix) from None
    with open_seekable(path) as file:
        try:
            yield from _rows(pyarrow.parquet.ParquetFile(file))
        except FairsweepError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            file.seek(0)
            if file.read(7) == b"version":
                read_start(path, 1)  # It names a Git LFS pointer.
            problem = f"this is not a readable Parquet file: {error}"
            raise InputError(problem, fix="Download or write it again.") from None


def _rows(parquet: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    names = parquet.schema_arrow.names
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two columns are named {quoted(repeated[0])}", fix="Rename one of them.")
    for group in map(parquet.metadata.row_group, range(parquet.num_row_groups)):
        if group.total_byte_size > max(group.num_rows, 1) * MAX_CASE_BYTES:
            problem = f"a row is larger than the limit of {megabytes(MAX_CASE_BYTES)}"
            raise InputError(problem, fix="Keep large documents in files that the agent reads.")
    number = 0
    for batch in parquet.iter_batches(_BATCH_ROWS, use_threads=False):
        for values in zip(*map(_values, batch.columns), strict=True):
            number += 1
            yield f"row {number}", dict(zip(names, values, strict=True))


def _values(column: Any) -> list[Any]:
    if column.type == "float32":  # Widened as a number, its 0.1 would be 0.10000000149.
        column = column.cast("string").cast("float64")
    return [_plain(value) for value in column.to_pylist(maps_as_pydicts="strict")]


def _plain(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return None if math.isnan(value) else value
        case list():
            return list(map(_plain, value))
        case dict():
            return {str(_plain(key)): _plain(item) for key, item in value.items()}
        case bytes():
            try:
                return value.decode()  # Some writers do not mark text as such.
            except UnicodeError:
                return Binary.of(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value)
