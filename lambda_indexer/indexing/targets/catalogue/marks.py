"""The catalogue's marks: one for each commit, newest first. A listing of them gives a page."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from lambda_indexer.indexing.changes import Change, Delete, PutOnce
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import listed_entries
from lambda_indexer.rules.catalogue import (
    BUILDS_PER_PAGE,
    Position,
    is_catalogue_folder,
    is_catalogue_mark,
)
from lambda_indexer.rules.keys import folder_of
from lambda_indexer.rules.layout import BUILDS
from lambda_indexer.storage.state.files import CATALOGUE_MARKS

_LISTED_AT_ONCE = 5 * BUILDS_PER_PAGE  # all but one page in 150 are shorter


class PageMarks(Struct, frozen=True):
    """The marks of one page's builds, and of the first build on the next page."""

    start: Position | None  # None: the front page
    next_start: Position | None
    marks: Mapping[Position, tuple[str, ...]]  # newest first; two while an entry is replaced

    def reaches(self, position: Position) -> bool:
        return (self.next_start or position) <= position <= (self.start or position)


class _Stretch(Struct, frozen=True, dict=True):
    """Every mark between two names, with its ETag."""

    after: str
    until: str  # "~" at the end of the catalogue
    etags: Mapping[str, str]

    @cached_property
    def pages(self) -> list[PageMarks]:
        """The catalogue pages whose marks all lie within this stretch."""
        names: dict[Position, tuple[str, ...]] = {}
        for name in sorted(self.etags):
            position = Position.of_mark(name)
            names[position] = (*names.get(position, ()), name)
        positions = list(names)
        cuts = [n for n, position in enumerate(positions) if position.starts_page]
        cuts += [len(positions)] if self.until == "~" else []
        spans = [(positions[low], low, high) for low, high in pairwise(cuts)]
        # The front page is never empty, so it repeats a page that starts with the newest build.
        ends = [n for n in cuts if n or not positions]
        return [
            PageMarks(
                start,
                positions[high] if high < len(positions) else None,
                {position: names[position] for position in positions[low : high + 1]},
            )
            for start, low, high in [*spans, *((None, 0, n) for n in ends[:1] if not self.after)]
        ]


class CatalogueMarks:
    """A view of the catalogue's marks, which lists only the ranges that callers need."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._stretches: list[_Stretch] = []
        self._changes: dict[str, str | None] = {}  # planned, so no listing shows them yet
        self._list("", None)

    @property
    def front(self) -> PageMarks:
        while not (found := [p for s in self._stretches for p in s.pages if p.start is None]):
            self._list("", None)
        return found[0]

    def pages_at(self, position: Position) -> list[PageMarks]:
        """The pages that have this position, or would have it."""
        starts = self._stored_starts(position)
        while not self._is_known(position):
            start = next(starts, None)
            self._list(start.mark if start else "", position)
        return self._known_at(position)

    def change(self, puts: Collection[str], deletes: Collection[str]) -> list[list[Change]]:
        """Plan to put and delete these marks. Later queries answer as if that were done."""
        etags = {name: etag for stretch in self._stretches for name, etag in stretch.etags.items()}
        self._changes |= dict.fromkeys(puts, "") | dict.fromkeys(deletes)
        self._stretches = list(map(self._changed, self._stretches))
        return [
            [PutOnce(CATALOGUE_MARKS + name) for name in puts],
            [Delete(CATALOGUE_MARKS + name, etags[name]) for name in deletes],
        ]

    def _known_at(self, position: Position) -> list[PageMarks]:
        pages = (page for stretch in self._stretches for page in stretch.pages)
        return list({page.start: page for page in pages if page.reaches(position)}.values())

    def _is_known(self, position: Position) -> bool:
        pages = self._known_at(position)
        has_newer = any(page.start != position for page in pages)
        return has_newer and any(page.next_start != position for page in pages)

    def _stored_starts(self, position: Position) -> Iterator[Position]:
        """The starts of newer stored pages, nearest first. S3 cannot list marks backwards."""
        after = f"{position.folder}/~"
        while found := list(self._index.store.entries(f"{BUILDS}/", after, 10)):
            folders = dict.fromkeys(folder_of(entry.key)[:-1] for entry in found)
            yield from filter(None, map(Position.of_folder, folders))
            after = found[-1].key

    def _list(self, after: str, position: Position | None) -> None:
        """List marks after a name, to the end of `position`'s page, or of the first page."""
        etags: dict[str, str] = {}
        until, is_past, first = after, False, list[Position]()
        while until != "~" and not is_past:
            listed = listed_entries(
                self._index, CATALOGUE_MARKS, is_catalogue_mark, until, _LISTED_AT_ONCE
            )
            found = {name: entry.etag for name, entry in listed.items()}
            etags |= found
            until = max(found) if len(found) == _LISTED_AT_ONCE else "~"
            positions = [Position.of_mark(name) for name in found if name not in self._changes]
            first = first or positions[:1]
            ends = (each for each in positions if each.starts_page and each < first[0])
            is_past = any(position is None or each < position for each in ends)
        self._stretches.append(self._changed(_Stretch(after, until, etags)))

    def _changed(self, stretch: _Stretch) -> _Stretch:
        after, until = stretch.after, stretch.until
        etags = {**stretch.etags, **{n: e for n, e in self._changes.items() if after < n <= until}}
        return _Stretch(after, until, {name: e for name, e in etags.items() if e is not None})


def catalogue_folders(index: Index) -> tuple[set[str], set[str]]:
    """The catalogue's page and month folders: those that should exist, and those that do."""
    marks = listed_entries(index, CATALOGUE_MARKS, is_catalogue_mark)
    starts = [position for position in map(Position.of_mark, marks) if position.starts_page]
    stored = {folder_of(entry.key)[:-1] for entry in index.store.entries(f"{BUILDS}/")}
    due = {BUILDS, *(start.folder for start in starts), *(start.month for start in starts)}
    return due, set(filter(is_catalogue_folder, stored))
