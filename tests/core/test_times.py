import math
from datetime import UTC, datetime

import pytest
from pydantic import TypeAdapter, ValidationError

from warclock.common.times import format_duration, parse_date, parse_duration, parse_rate, parse_time
from warclock.federate import Distance, Speed, UserError

START = datetime(2030, 5, 1, 6, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        (90, 90),
        ("90s", 90),
        ("20m", 1200),
        (" 6 H ", 21600),
        ("3d", 259200),
        ("1h 30min", 5400),
        ("01:30:00", 5400),
        ("1.5 hours", 5400),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5", "nan", "inf", "5 km", "1:30", "1e99", "1h and", True])
def test_bad_durations(text):
    with pytest.raises(UserError):
        parse_duration(text)


@pytest.mark.parametrize(
    "text",
    [
        "2030-05-01T07:00:00Z",
        "2030-05-01 07:00",
        "2030-05-01T09:00+02:00",
        "1 May 2030 07:00",
        "2030/05/01 7:00",
        "1h",
    ],
)
def test_a_time_may_be_a_date(text):
    assert parse_time(text, START) == 3600


@pytest.mark.parametrize(
    ("text", "cause"), [("05/06/2030 07:00", "two ways"), ("2029-01-01", "before"), ("noon", "not a time")]
)
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_time(text, START)


def test_rates():
    assert [parse_rate(text) for text in ("60", "60x", "0.5×", "MAX")] == [60, 60, 0.5, math.inf]
    for text in ("0", "-1", "fast", "nan", "1e99"):
        with pytest.raises(UserError, match="not a rate"):
            parse_rate(text)


def test_units():
    assert TypeAdapter(Speed).validate_python("15 KN") == pytest.approx(7.71667, abs=1e-5)
    distance = TypeAdapter(Distance).validate_python
    assert [distance(text) for text in ("10 km", "1,5km", "2 nmi", 40, "10 000 m")] == [
        1e4,
        1500,
        3704,
        40,
        1e4,
    ]
    for text, cause in (
        ("15 kn", "not a distance"),
        ("1,500 m", "thousands or decimals"),
        (True, "not a distance"),
    ):
        with pytest.raises(ValidationError, match=cause):
            distance(text)


@pytest.mark.parametrize(
    "spelling", ["06:00Z", "06:00 UTC", "06:00 GMT", "08:00 UTC+2", "01:00 gmt-05:00", "06:00"]
)
def test_a_zone_is_read_as_people_mean_it(spelling):
    assert parse_date(f"2030-05-01 {spelling}").isoformat() == "2030-05-01T06:00:00+00:00"


def test_a_named_zone_is_not_taken_for_utc():
    with pytest.raises(UserError, match="zone CST"):
        parse_date("2030-05-01 06:00 CST")


@pytest.mark.parametrize("seconds", [0, 5400, 86_400, 12 * 86_400 + 3723])
def test_a_time_that_is_printed_can_be_typed(seconds):
    printed = format_duration(seconds)
    assert parse_duration(printed) == parse_time(f"T+{printed}", START) == seconds
