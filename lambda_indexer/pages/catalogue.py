"""The catalogue's pages as types. They feed both its JSON and its HTML."""

from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec import Struct

from lambda_indexer.rules.catalogue import CatalogueEntry, Position, fields_of_entry
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.settings import Config


class BuildRow(CatalogueEntry, frozen=True, kw_only=True):
    """An entry, and how it compares with an earlier build."""

    size: int  # of all its wheels, in bytes
    size_change: int | None  # over the variants and platforms that the two builds share
    compared_with: str | None  # that build's commit


class ExcludedRange(Struct, frozen=True, omit_defaults=True):
    versions: str
    channel: str | None  # nightly or releases; None for both
    reason: str
    project: str | None = None  # None: all of them


class CataloguePage(Struct, frozen=True, omit_defaults=True):
    builds: list[BuildRow]  # newest first
    next: str | None  # the relative URL of the next older page's `index.json`
    excluded_versions: tuple[ExcludedRange, ...] = ()  # on the front page only
    before: CatalogueEntry | None = None  # the next page's first build


class MonthPage(Struct, frozen=True):
    start: str  # the time of its newest build
    url: str  # relative


class Month(Struct, frozen=True):
    """The pages that start in one month, newest first, for a reader who looks for a date."""

    pages: list[MonthPage]


def plan_page(
    start: Position | None,
    entries: Sequence[CatalogueEntry],
    next_start: Position | None,
    config: Config,
    decisions: Decisions,
) -> CataloguePage:
    """A page, or with no `start` the front one. `entries` may end with the next page's first."""
    own = [entry for entry in entries if Position(entry.time, entry.commit) != next_start]
    up = "../../" if start else ""
    return CataloguePage(
        [_row(entry, entries[n + 1 :], config) for n, entry in enumerate(own)],
        f"{up}{next_start.folder.partition('/')[2]}/index.json" if next_start else None,
        () if start else excluded_ranges(decisions),
        CatalogueEntry(**fields_of_entry(entries[-1])) if len(entries) > len(own) else None,
    )


def excluded_ranges(decisions: Decisions) -> tuple[ExcludedRange, ...]:
    tables: dict[tuple[str | None, str | None], dict[str, str]]
    tables = {(None, None): decisions.excluded_versions}
    tables |= {(s, None): own.versions for s, own in sorted(decisions.excluded_from.items())}
    for project, decided in sorted(decisions.by_project.items()):
        tables |= {(s, project): own.versions for s, own in sorted(decided.excluded.items())}
    return tuple(
        ExcludedRange(versions, scope, reason, project)
        for (scope, project), table in tables.items()
        for versions, reason in sorted(table.items())
    )


def plan_month(starts: Iterable[Position]) -> Month:
    newest_first = sorted(starts, reverse=True)
    return Month(
        [MonthPage(s.time, f"{s.folder.rpartition('/')[2]}/index.json") for s in newest_first]
    )


def _row(entry: CatalogueEntry, older: Sequence[CatalogueEntry], config: Config) -> BuildRow:
    """An entry's row. Sizes compare with an older build, preferably of its branch or nightly."""

    def is_related(other: CatalogueEntry) -> bool:
        return other.branch == entry.branch or not config.nightly.refusal(other.branch)

    candidates = chain(filter(is_related, older), older)
    changes = ((_size_change(entry, other), other.commit) for other in candidates)
    change, commit = next((each for each in changes if each[0] is not None), (None, None))
    size = sum(size for platforms in entry.wheels.values() for _, size in platforms.values())
    return BuildRow(**fields_of_entry(entry), size=size, size_change=change, compared_with=commit)


def _size_change(new: CatalogueEntry, old: CatalogueEntry) -> int | None:
    """The size difference over variants and platforms where both have equally many wheels."""
    changes = [
        size - other[1]
        for variant, platforms in new.wheels.items()
        for platform, (count, size) in platforms.items()
        if (other := old.wheels.get(variant, {}).get(platform)) and other[0] == count
    ]
    return sum(changes) if changes else None
