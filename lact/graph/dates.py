"""Dates as years with a fraction. A partial date is the start of its period, and 1 BC is the year 0."""

import calendar
import math
import re
from datetime import date, timedelta

# Not `calendar`'s, which follow the locale.
_MONTHS = "january,february,march,april,may,june,july,august,september,october,november,december"
_MONTH_NUMBERS = {
    name[:size]: number for number, name in enumerate(_MONTHS.split(","), 1) for size in (3, 4, 9)
}

_TIME = (
    r"(?:(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?)?"
    r"(?: ?(?:Z|UTC|[+-]\d\d:\d\d|(?<=:\d\d)[+-]\d\d(?:\d\d)?|(?<=\d{3})[+-]\d{4}))?"
)
_ERA = r"(?: ?(?P<era>B\.?C\.?(?:E\.?)?|A\.?D\.?|C\.?E\.?))"
_NAME, _DAY = r"(?P<name>[a-z]{3,9})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<year>[+-]?\d{{4,9}})(?:-(?P<month>\d\d|##|XX|\?\?))?{_TIME}",
        rf"(?P<year>[+-]?\d{{3,9}})([-/.])(?P<month>\d\d?|##|XX|\?\?)\2(?P<day>\d\d?|##|XX|\?\?){_TIME}",
        r"(?P<month>\d\d?)/(?P<year>\d{4})",
        rf"(?P<year>\d{{1,9}}){_ERA}",
        r"A\.?D\.? ?(?P<year>\d{1,4})",
        rf"(?:{_DAY}[ -])?{_NAME},?[ -](?P<year>\d{{3,4}}|\d\d?(?= ?[ABC])){_ERA}?{_TIME}",
        rf"{_NAME} {_DAY},? (?P<year>\d{{3,4}}|\d\d?(?= ?[ABC])){_ERA}?{_TIME}",
    )
]
_EITHER_ORDER = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?P<year>\d{{4}}){_TIME}", re.IGNORECASE | re.ASCII)
# Of a date's shape, although it may be impossible, or leave its century open.
DATE_LIKE = re.compile(r"\d+([-/.])(?:\d\d?|[A-Za-z]{3})\1\d\d(?:\d\d)?(?:[ T]\d.*)?")


def parse_date(text: str) -> tuple[float | None, float | None]:
    """Read with the day first, and with the month first. Most forms give the same both times."""
    if match := _EITHER_ORDER.fullmatch(text):
        parts = match.groupdict()
        day_first = _years(parts | {"day": match[1], "month": match[3]})
        # Nobody writes the month first with points.
        return day_first, day_first if match[2] == "." else _years(
            parts | {"day": match[3], "month": match[1]}
        )
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    value = _years(match.groupdict()) if match else None
    return value, value


def _years(parts: dict[str, str | None]) -> float | None:
    def number(name: str) -> int:
        text = parts.get(name) or ""
        return int(text) if text.isdecimal() else 0

    year, month = int(parts["year"] or 0), number("month") or 1
    if (parts.get("era") or "").upper().startswith("B"):
        year = 1 - year
    if name := parts.get("name"):
        month = _MONTH_NUMBERS.get(name.lower(), 0)
    leap = calendar.isleap(year)
    try:
        days = date(2000 if leap else 2001, month, number("day") or 1).timetuple().tm_yday - 1
    except ValueError:
        return None
    hour = number("hour")
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm")
    seconds = 3600 * hour + 60 * number("minute") + float((parts.get("second") or "0").replace(",", "."))
    return year + (days + seconds / 86400) / (365 + leap) if seconds <= 86401 else None


def date_text(years: float) -> str:
    """As ISO 8601 writes it, so -0043 is 44 BC."""
    year = math.floor(years + 1e-9)
    leap = calendar.isleap(year)
    day = date(2000 if leap else 2001, 1, 1) + timedelta(
        min((years - year) * (365 + leap) + 1e-5, 364 + leap)
    )
    return f"{year:0{4 + (year < 0)}}-{day:%m-%d}"


def number_text(value: float, digits: int = 6) -> str:
    """So many significant digits, with no exponent for everyday sizes."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}" if abs(value) >= 10_000 else f"{value:.{digits}g}"
