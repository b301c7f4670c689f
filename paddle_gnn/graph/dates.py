"""Dates and times in the usual spellings, as seconds since 1970."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph.spelling import MISSING

DAY = 86_400
ORDERS = ("dmy", "mdy")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?: *(?:星期|周).)?(?:(?:[ t,_]*|,? at )(?P<before>上午|下午|晚上|凌晨|中午)? *"
    r"(?P<hour>\d\d?) *[:时点] *(?:(?P<minute>\d\d?)(?:[:分](?:(?P<second>\d\d?(?:\.\d+)?)秒?)?)?)?"
    r" *(?P<after>[ap]\.?m\.?)? *(?:z|utc|gmt)? *(?:(?P<zone>[-+]\d\d):?(?P<more>\d\d)?)?)?$"
)
_YEAR_FIRST = r"(?P<year>[12]\d{3}) *[-/.年] *(?P<month>\d\d?) *[-/.月] *(?P<day>\d\d?) *[日号]?"
# `one` and `other` are the day and the month, in either order.
_PATTERNS = [
    _WEEKDAY + date + _TIME
    for date in (
        _YEAR_FIRST,
        r"(?P<one>\d\d?)[-/](?P<other>\d\d?)[-/]" + _YEAR,
        r"(?P<one>\d\d?)\. ?(?P<other>\d\d?)\. ?(?P<year>[12]\d{3})",
        rf"{_DAY}[- ]{_NAME}[-, ]+{_YEAR}",
        rf"{_NAME} {_DAY},? (?P<year>\d{{4}})",
        r"(?P<year>[12]\d{3}) *[-/年] *(?P<month>\d\d?) *月?",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
    )
]
_MOSTLY = 0.9


def are_dates(some: Iterable[str]) -> bool:
    """Whether nearly all of a few cells are spelled as dates."""
    cells = [cell for cell in (each.strip().lower() for each in some) if cell not in MISSING]
    spelled = sum(
        any(re.match(each, cell) for each in _PATTERNS) for cell in cells if len(cell) < 60
    )
    return spelled > 0 and spelled >= _MOSTLY * len(cells) - 1 and 2 * spelled > len(cells)


def find_order(batches: Iterable[Any], given: str | None, where: str) -> str | None:
    """``dmy`` or ``mdy`` for dates such as 03/04/2021, by the cells if they tell; else None."""
    fits, unclear = dict.fromkeys(ORDERS, 0), None
    for cells in batches:
        if not _has_match(cells, r"(^|[ ,])\d\d?[-/.] ?\d\d?[-/.]"):
            continue
        day_first, month_first = (parse_dates(cells, order) for order in ORDERS)
        fits["dmy"] += int(np.sum(np.isfinite(day_first) & np.isnan(month_first)))
        fits["mdy"] += int(np.sum(np.isfinite(month_first) & np.isnan(day_first)))
        for row in np.flatnonzero(np.abs(day_first - month_first) > 0)[:1]:
            unclear = unclear or str(cells[int(row)])
    fewer, more = sorted(ORDERS, key=fits.__getitem__)
    if fits[more] > 20 * fits[fewer]:
        return more
    if given or not (unclear or fits[more]):
        return given
    problem = f"has {unclear!r}, whose day and month could be swapped"
    if fits[more]:
        problem = "has dates with the day first and with the month first"
    raise InputError(f"{where} {problem}. Pass --date-order dmy or --date-order mdy.")


def parse_dates(cells: Any, order: str | None) -> np.ndarray:
    """Float64 seconds in UTC, where a time without a zone counts as UTC. NaN is no date."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = _as_arrow(cells)
    try:
        return cells.cast("timestamp[us]").cast("int64").to_numpy(zero_copy_only=False) / 1e6
    except pa.ArrowInvalid:
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC")))
    seconds, left = np.full(len(cells), np.nan), np.arange(len(cells))
    for pattern in _PATTERNS:
        found = pc.extract_regex(cells, pattern)
        matched = found.is_valid().to_numpy(zero_copy_only=False)
        if matched.any():
            seconds[left[matched]] = _seconds(found.filter(matched), order)
            cells, left = cells.filter(~matched), left[~matched]
    return seconds


def _as_arrow(cells: Any) -> Any:
    import pyarrow as pa

    return cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())


def _has_match(cells: Any, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.any(pc.match_substring_regex(_as_arrow(cells), pattern)).as_py())


def _seconds(found: Any, order: str | None) -> np.ndarray:
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = {field.name: found.field(field.name) for field in found.type}

    def number(name: str, default: str = "0") -> Any:
        if name not in parts:
            return float(default)
        digits = pc.replace_substring(parts[name], "+", "")
        return pc.if_else(pc.equal(digits, ""), default, digits).cast("float64").to_numpy()

    def starts(name: str, letters: str) -> np.ndarray:
        return pc.match_substring_regex(parts[name], f"^[{letters}]").to_numpy(zero_copy_only=False)

    year, month, day, hour = number("year"), number("month"), number("day", "1"), number("hour")
    if "one" in parts:
        day, month = (number("one"), number("other"))[:: -1 if order == "mdy" else 1]
    if "name" in parts:
        month = 1.0 + pc.index_in(parts["name"], pa.array(_MONTHS)).to_numpy()
    year = year + np.where(year < 69, 2000, np.where(year < 100, 1900, 0))  # as strptime does
    is_late = starts("after", "p") | starts("before", "下晚") | starts("before", "中") & (hour < 3)
    hour = np.where(is_late | starts("after", "a") | starts("before", "上凌"), hour % 12, hour)
    months = (12 * (year - 1970) + month - 1).astype(np.int64).astype("datetime64[M]")
    first, following = (
        each.astype("datetime64[D]").astype(float)
        for each in (months, months + np.timedelta64(1, "M"))
    )
    zone = 60 * number("zone") + np.where(starts("zone", "-"), -1, 1) * number("more")
    minutes = 60 * (hour + 12 * is_late) + number("minute") - zone
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first) & (hour <= 24)
    return np.where(exists, DAY * (first + day - 1) + 60 * minutes + number("second"), np.nan)
