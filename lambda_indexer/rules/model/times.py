"""Times are stored as UTC text of one fixed width, so that they sort as text."""

import re
from datetime import UTC, datetime


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def digits_of_time(time: str) -> str:
    """A time as a mark's name spells it."""
    return re.sub("[^0-9]", "", time)


def time_of_digits(digits: str) -> str:
    """The time that a mark's name spells with these 17 digits."""
    return "{}{}{}{}-{}{}-{}{}T{}{}:{}{}:{}{}.{}{}{}Z".format(*digits)


def seconds_between(earlier: str, later: str) -> float:
    """Both are read as `parse_time` reads them, since a person may have typed one."""
    start, end = (datetime.fromisoformat(parse_time(text) or text) for text in (earlier, later))
    return (end - start).total_seconds()


def parse_time(text: str) -> str | None:
    """ISO 8601 (UTC unless it says otherwise) or epoch seconds; None if it is neither."""
    text = text.strip()
    try:
        if re.fullmatch(r"[0-9]{9,10}(\.[0-9]+)?", text):
            return stamp(datetime.fromtimestamp(float(text), UTC))
        if re.fullmatch(r"[0-9]{9,}", text):
            return None  # milliseconds, most likely; some would pass for a compact date
        moment = datetime.fromisoformat(text)
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None
