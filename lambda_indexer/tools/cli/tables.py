"""Lays out an action's JSON reply as text and tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from lambda_indexer.text import printable, size_caption

_SHORT_COMMIT = 12
_RARE_COLUMNS = ("differs_from_release", "stale")  # shown only if some row has it


def format_reply(reply: Mapping[str, Any]) -> str:
    return "\n".join(_lines(reply))


def _lines(reply: Mapping[str, Any]) -> Iterator[str]:
    for name, value in reply.items():
        heading = f"{_heading(name)}:"
        if isinstance(value, Mapping) and isinstance(value.get("examples"), list):
            yield f"{heading} {value['count']:,}"
            yield from (f"  {printable(example)}" for example in value["examples"])
            if (more := value["count"] - len(value["examples"])) > 0:
                yield f"  and {more:,} more"
        elif value and isinstance(value, Mapping | list):
            yield heading
            yield from (f"  {line}" for line in _block(value))
        else:
            yield f"{heading} {_cell(name, value)}"


def _block(value: Mapping[str, Any] | list[Any]) -> Iterator[str]:
    if isinstance(value, Mapping):
        return _lines(value)
    return _table(value) if isinstance(value[0], Mapping) else (printable(str(v)) for v in value)


def _table(rows: list[Mapping[str, Any]]) -> Iterator[str]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    names = [n for n in names if n not in _RARE_COLUMNS or any(row.get(n) for row in rows)]
    cells = [[_heading(name).upper() for name in names]]
    cells += [
        [
            row[n][:_SHORT_COMMIT] if n.endswith("commit") and row[n] else _cell(n, row.get(n))
            for n in names
        ]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield "  ".join(
            cell.ljust(width) for cell, width in zip(line, widths, strict=True)
        ).rstrip()


def _heading(name: str) -> str:
    return printable(name.removesuffix("_seconds").replace("_", " "))


def _cell(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value in ([], {}):
        return "-"
    if isinstance(value, list):
        return printable(", ".join(value))
    if name.endswith("_seconds"):
        return _duration(value)
    if name.startswith("bytes"):
        return size_caption(value)
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"
