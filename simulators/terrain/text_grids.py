"""Tidies a grid of heights that is written as text.

GDAL refuses a byte-order mark, a title, quotes and empty rows, and it reads any word as a height of zero.
"""

import csv
import gzip
import io
import math
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from ...federate import UserError

ADVICE = "Give an ESRI ASCII grid, or else lines of x, y and a height, evenly spaced and sorted by y."
MAX_TEXT_BYTES = 2**30

_SUFFIXES = (".asc", ".csv", ".txt", ".xyz")
_KEY = re.compile(
    r"\s*(n?cols|n?rows|[xy]llc\w+|cellsize|d[xy]|nodata_value|north|south|east|west|null|type):?\s+(\S+)\s*$",
    re.IGNORECASE,
)
_NAMES_X = re.compile(r"(^|[\s,;])(x|lon\w*|east\w*)([\s,;]|$)", re.IGNORECASE)
_NOT_OF_A_NUMBER = re.compile(r"[^0-9\s.,;eE+-]")
# A lone sign would be read as zero, separators of thousands as decimal points, and a last minus not at all.
_MISREAD_NUMBER = re.compile(r"(?<![^\s,;])(?:[-+.]+|[\d.]+-)(?![^\s,;])|(?<![\d.])\d+\.\d+\.[\d.]+")
_SPACED_NUMBERS = re.compile(r"\d\s+[-+.\d]")
_SPLIT_NUMBER = re.compile(r"[-+]?\d[\d.]*[,\s][\d.,\s]*\d")
_DECIMAL_COMMA = re.compile(r"([-+]?\d+),(\d+)")
_QUOTED_DECIMAL_COMMA = re.compile(f'"{_DECIMAL_COMMA.pattern}"')
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SPLIT_THOUSANDS = re.compile(r",\s*-?[1-9]\d?,\d{3}(\.\d*)?\s*(,|$)")
_VOIDS = ("nan", "-nan", "null", "*")


def is_text_grid(path: Path) -> bool:
    inner = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            inner = Path(archive.namelist()[0]) if len(archive.namelist()) == 1 else path
    return inner.suffix.lower() in _SUFFIXES


def tidy_copy(path: Path, folder: Path) -> Path:
    """Write the grid into a folder as GDAL likes it, with the files that name its coordinate system."""
    copy = folder / "grid.xyz"
    with _open(path) as given, copy.open("w", encoding="utf-8") as tidy:
        tidy.writelines(_tidy_lines(path, _lines(path, given)))
    for sidecar, name in (
        (path.with_suffix(".prj"), "grid.prj"),
        (path.with_suffix(".PRJ"), "grid.prj"),
        (path.with_name(f"{path.name}.aux.xml"), "grid.xyz.aux.xml"),
    ):
        if sidecar.exists():
            shutil.copyfile(sidecar, folder / name)
    return copy


def _open(path: Path) -> TextIO:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            data = archive.open(archive.namelist()[0])
    else:
        data = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    return io.TextIOWrapper(data, encoding="utf-8-sig", errors="replace")


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    left = MAX_TEXT_BYTES
    while line := file.readline(left + 1):
        if (left := left - len(line)) < 0:
            raise UserError(
                f"{path} is over the limit of {MAX_TEXT_BYTES >> 30} GB of text. Save it as a GeoTIFF."
            )
        yield line.rstrip("\x1a\n")


def _tidy_lines(path: Path, lines: Iterable[str]) -> Iterator[str]:
    keys: dict[str, str] = {}
    header: list[str] = []
    heights = 0
    commas, columns = _Commas(), _Columns()
    for number, written in enumerate(lines, 1):
        line = _unquoted(written)
        if not line.strip(" \t,;"):
            yield "\n" * bool(heights)  # So that GDAL's messages count lines much as the user does.
        elif not heights and (key := _KEY.match(line)):
            keys[key[1].lower()] = key[2]
            header.append(line)
        elif not heights and _is_heading(line, header):
            header = [line] if _NAMES_X.search(line) and not keys else header
        else:
            if _NOT_OF_A_NUMBER.search(line) and (word := _misread_word(line, is_xyz=not keys)):
                raise UserError(
                    f"{path}, line {number}: {word[:40]!r} is not a number. Write an unknown height as -9999."
                )
            _check_plain_numbers(line, f"{path}, line {number}")
            commas.check(written, f"{path}, line {number}", is_xyz=not keys)
            if not keys:
                columns.check(line, f"{path}, line {number}", header)
            yield f"{line}\n" if heights else "\n".join([*header, line, ""])
            heights += len(line.split())
    commas.refuse_if_in_doubt()
    sides = [keys.get(key, "") for key in ("ncols", "nrows")]
    if all(map(str.isdecimal, sides)) and heights != (promised := math.prod(map(int, sides))):
        raise UserError(
            f"{path} holds {heights:,} heights, but its ncols and nrows make {promised:,}. "
            "Correct them, and put spaces between the heights."
        )


def _has_quoted_cells(line: str) -> bool:
    """Say whether it is CSV proper, and not a whole row that a spreadsheet has saved as one cell."""
    return ',"' in line or '",' in line


def _unquoted(line: str) -> str:
    return (_QUOTED_DECIMAL_COMMA.sub(r"\1.\2", line) if _has_quoted_cells(line) else line).replace('"', "")


class _Commas:
    """Watches for commas and spaces within numbers, where GDAL would take 1,020.5 or 1 020 for about 1."""

    def __init__(self) -> None:
        self._are_decimal = False
        self._doubt = ""

    def check(self, line: str, place: str, is_xyz: bool) -> None:
        for cell in filter(_SPLIT_NUMBER.fullmatch, map(str.strip, self._cells(line, is_xyz))):
            if not _DECIMAL_COMMA.fullmatch(cell):
                raise UserError(
                    f"{place}: {cell[:40]!r} is not a plain number. Leave out separators of thousands."
                )
            if self._are_decimal or ";" in line or not _MAYBE_THOUSANDS.fullmatch(cell):
                self._are_decimal = True
            elif not self._doubt:
                self._doubt = f"{place}: {cell!r} can be read two ways."

    def refuse_if_in_doubt(self) -> None:
        if self._doubt and not self._are_decimal:
            raise UserError(f"{self._doubt} Write decimal points, and no separators of thousands.")

    @staticmethod
    def _cells(line: str, is_xyz: bool) -> list[str]:
        """Return none if commas can only be between its numbers."""
        bare = line.replace('"', "")
        if ";" in line:
            return bare.split(";")
        if _has_quoted_cells(line):
            with suppress(csv.Error):
                return next(csv.reader([line], skipinitialspace=True))
        if is_xyz and line.count("\t") >= 2:
            return bare.split("\t")
        return bare.split() if "," in line and _SPACED_NUMBERS.search(bare) else []


class _Columns:
    """Watches for a row that is wider than others because a height such as 1,020 has no quotes round it."""

    def __init__(self) -> None:
        self._fewest, self._most, self._place = math.inf, 0, ""

    def check(self, line: str, place: str, header: list[str]) -> None:
        if ";" in line or not (commas := line.count(",")):
            return
        self._fewest = min(self._fewest, commas, "".join(header).count(",") or commas)
        if commas > self._most and _SPLIT_THOUSANDS.search(line):
            self._most, self._place = commas, place
        if self._most > self._fewest >= 2:
            raise UserError(f"{self._place} has more columns than others. Leave out separators of thousands.")


def _check_plain_numbers(line: str, place: str) -> None:
    if _NOT_OF_A_NUMBER.search(line):  # Its notes may hold anything.
        return
    if misread := _MISREAD_NUMBER.search(line):
        raise UserError(
            f"{place}: {misread[0][:40]!r} is not a plain number. "
            "Write an unknown height as -9999, and no separators of thousands."
        )
    if ";" in line and "," in line and "." in line:
        raise UserError(
            f"{place} has both points and commas in its numbers. Leave out separators of thousands."
        )


def _is_heading(line: str, header: list[str]) -> bool:
    """A title may hold numbers, if no more than words. Below the header, only a line with none is passed over."""
    cells = _cells(line)
    words = sum(map(_is_word, cells))
    return len(cells) - words <= (0 if header else min(words, 2))


def _cells(line: str) -> list[str]:
    return [
        cell.strip()
        for cell in line.split(";" if ";" in line else "," if "," in line else None)
        if cell.strip()
    ]


def _is_word(cell: str) -> bool:
    return bool(_NOT_OF_A_NUMBER.search(cell)) and cell.lower() not in _VOIDS


def _misread_word(line: str, is_xyz: bool) -> str | None:
    """A line of an XYZ file may have words in other columns, beside its three numbers."""
    cells = _cells(line)
    words = list(filter(_is_word, cells))
    return words[0] if words and not (is_xyz and len(cells) - len(words) >= 3) else None
