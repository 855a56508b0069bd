"""Times and rates as people write them, and the microseconds used inside."""

import math
import re
from datetime import UTC, datetime
from typing import Any

from .errors import UserError

US_PER_S = 1_000_000
MAX_TIME_S = 100 * 365 * 86_400.0
MIN_RATE = 0.001
MAX_RATE = 1e7

_SECONDS_IN = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86_400.0),
}
_TERM = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)\s*")
_CLOCK_FACE = re.compile(r"(?:(\d+)d\s*)?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_ZONE_BEFORE_OFFSET = re.compile(r"(UTC|GMT)\s?(?=[+-])", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d")
_ISO_UTC = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?Z")
_LONGEST_TEXT = 64


def to_us(seconds: float) -> int:
    return round(seconds * US_PER_S)


def to_s(microseconds: int) -> float:
    return microseconds / US_PER_S


def parse_duration(text: str | float) -> float:
    """Return the seconds in ``90``, ``90s``, ``20m``, ``1h 30m``, ``3d``, ``01:30:00`` or ``T+2d 01:30:00``."""
    words = str(text).strip().lower()
    seconds = _read_seconds(words) if len(words) <= _LONGEST_TEXT else None
    if seconds is None:
        raise UserError(f"{text!r} is not a length of time. Write it like 90, 90s, 20m, 6h or 3d.")
    if not 0 <= seconds <= MAX_TIME_S:
        raise UserError(f"{text!r} is out of range. A length of time is between 0 and 100 years.")
    return seconds


def _read_seconds(words: str) -> float | None:
    words = words.removeprefix("t+")  # as times are printed
    if face := _CLOCK_FACE.fullmatch(words):
        return int(face[1] or 0) * 86_400 + int(face[2]) * 3600 + int(face[3]) * 60 + float(face[4])
    terms = _TERM.findall(words)
    if terms and not _TERM.sub("", words) and all(unit in _SECONDS_IN for _, unit in terms):
        return sum(float(number) * _SECONDS_IN[unit] for number, unit in terms)
    try:
        return float(words)
    except ValueError:
        return None


def read_date_as_written(text: str, **options: Any) -> datetime:
    """Call dateutil, which would take a zone such as IST for UTC, and read UTC+2 as two hours behind."""
    from dateutil import parser

    def find_zone(name: str | None, offset_s: int | None) -> int | None:
        if name and offset_s is None:
            raise UserError(
                f"The zone {name} in {text!r} differs by country. Write its offset, such as +02:00."
            )
        return offset_s

    return parser.parse(_ZONE_BEFORE_OFFSET.sub("", text), tzinfos=find_zone, **options)


def parse_date(text: str) -> datetime:
    """Return a UTC date-time. One with no zone is UTC, and one such as 01/02/2030 is refused."""
    try:
        if _ISO_UTC.fullmatch(text):  # The small install has no dateutil.
            first = second = datetime.fromisoformat(text)
        else:
            # Two readings with different defaults also expose a missing year, month or day.
            first = read_date_as_written(text, default=datetime(2001, 1, 1))
            second = read_date_as_written(
                text, default=datetime(2002, 2, 2), dayfirst=not _YEAR_FIRST.match(text.strip())
            )
        in_utc = first.replace(tzinfo=UTC) if first.tzinfo is None else first.astimezone(UTC)
    except (ValueError, OverflowError):
        raise UserError(f"{text!r} is not a date. Write it like 2030-05-01T06:00:00Z.") from None
    if first != second:
        raise UserError(f"The date {text!r} can be read two ways. Write it like 2030-05-01T06:00:00Z.")
    if not 1000 <= in_utc.year <= 9000:
        raise UserError(f"The date {text!r} is out of range. Give a year from 1000 to 9000.")
    return in_utc


def parse_time(text: str | float, start: datetime) -> float:
    """Return the simulated seconds from ``start`` to a time given as a duration or a date."""
    if _read_seconds(str(text).strip().lower()[:_LONGEST_TEXT]) is not None:
        return parse_duration(text)
    if not re.search(r"\d{4}", str(text)):
        raise UserError(f"{text!r} is not a time. Write it like 90s, 20m, 6h, 3d or 2030-05-01T06:00:00Z.")
    seconds = (parse_date(str(text)) - start).total_seconds()
    if seconds < 0:
        raise UserError(f"{text} is before the game's start, {start:%Y-%m-%dT%H:%M:%SZ}. Give a later time.")
    return parse_duration(seconds)


def parse_rate(text: str | float) -> float:
    """Return simulated seconds per wall second from ``60``, ``60x`` or ``max``, which is infinite."""
    words = str(text).strip().lower()
    if words == "max":
        return math.inf
    try:
        rate = float(words.rstrip("x×"))
    except ValueError:
        rate = math.nan
    if not (MIN_RATE <= rate <= MAX_RATE or rate == math.inf):
        raise UserError(
            f"{text!r} is not a rate. Give a number from {MIN_RATE} to {MAX_RATE:,.0f}, or max. "
            "To stop time, pause."
        )
    return rate


def format_duration(seconds: float) -> str:
    """Return elapsed time such as ``06:00:00`` or ``2d 06:00:00``."""
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    return f"{f'{days}d ' if days else ''}{hour:02}:{minute:02}:{second:02}"


def write_duration(seconds: float) -> str:
    """Return whole seconds as a scenario writes them, such as ``1d 6h``."""
    parts, left = [], round(seconds)
    for unit, unit_s in (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, unit_s)
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts) or "0s"
