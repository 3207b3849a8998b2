"""The catalogue: each commit's mark follows its state, and the pages follow the marks."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from msgspec import json

from lambda_indexer.errors import ArchivedError
from lambda_indexer.indexing.catalogue_marks import CatalogueMarks, PageMarks
from lambda_indexer.indexing.commit import read_commit_states
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import missing_marks
from lambda_indexer.indexing.publish import PageChanges, apply_pages, by_key, diff_pages
from lambda_indexer.pages.catalogue import CataloguePage, excluded_ranges, plan_month, plan_page
from lambda_indexer.pages.catalogue_html import catalogue_html
from lambda_indexer.pages.document import Document
from lambda_indexer.pages.simple import json_document
from lambda_indexer.rules.catalogue import CatalogueEntry, Position, entry_of, mark_of
from lambda_indexer.rules.decisions import Decisions
from lambda_indexer.rules.keys import folder_of
from lambda_indexer.rules.layout import BUILDS
from lambda_indexer.storage.scheduling import together
from lambda_indexer.storage.states import CATALOGUE_MARKS, CommitState
from lambda_indexer.storage.store import Entry

_Entries = Mapping[str, CatalogueEntry | None]  # by commit
_Start = Position | None  # of a page; None for the front one


@dataclass(frozen=True)
class _StoredPage:
    files: Mapping[str, Entry]
    entries: Mapping[str, CatalogueEntry]  # by their marks: these spare reading commits' states


class CatalogueSync:
    """Lives for one reconcile.

    `folders` are pages and months to check, in a repair against their commits' states too. If it
    `trusts_marks`, a commit whose mark is right is taken to be right on its page too.
    """

    def __init__(
        self, index: Index, folders: Collection[str] = (), *, trusts_marks: bool = False
    ) -> None:
        self._index, self._folders, self._trusts_marks = index, folders, trusts_marks
        self._starts = set(filter(None, map(Position.of_folder, folders)))
        self._positions: set[Position] = set(self._starts)
        self._has_front = BUILDS in folders
        self._published: dict[_Start, object] = {}  # each visited page, and what it is made from

    def sync(self, states: Mapping[str, CommitState], decisions: Decisions) -> bool:
        """Take in these commits. True if it wrote."""
        entries = self._entries(states, decisions)
        doubted = self._doubted(entries)
        self._positions |= {Position(t, c) for c in doubted for t in states[c].catalogue_times}
        self._has_front |= any(not states[commit].catalogue_times for commit in doubted)
        wrote = bool(self._positions or self._has_front) and self._sync_pages(entries, decisions)
        months = {position.month for position in self._positions if position.starts_page}
        months.update(folder for folder in self._folders if folder.count("/") == 1)
        return any(self._index.scheduler.each(self._publish_month, sorted(months))) or wrote

    def _sync_pages(self, entries: dict[str, CatalogueEntry | None], decisions: Decisions) -> bool:
        """A page is read before the marks that it is made from, but only those say which page.

        So it first guesses the front page, where new builds go.
        """
        index, ranges, wrote = self._index, excluded_ranges(decisions), False
        stored: dict[_Start, _StoredPage] = {}
        read_earlier: set[_Start] = set()  # than our change to the marks
        unread: list[_Start] = [] if self._published or self._starts else [None]
        # A worker may have died between the front page's files, for a build that has left it since.
        self._has_front |= None in unread
        while True:
            stored |= dict(zip(unread, index.scheduler.each(self._read_page, unread), strict=True))
            marks = CatalogueMarks(index)
            self._widen(marks)
            unknown = {position.commit for position in self._positions} - entries.keys()
            entries |= self._entries(read_commit_states(index, unknown), decisions)
            if self._mend_marks(marks, entries):
                wrote, read_earlier = True, set(stored)
            pages = self._planned(marks)
            due = {s: page for s, page in pages.items() if self._published.get(s) != (page, ranges)}
            if not (unread := [start for start in due if start not in stored]):
                break

        def publish(start: _Start) -> bool:
            page, self._published[start] = due[start], None
            documents, is_certain = self._render(page, stored[start], entries, decisions)
            changes = self._apply(documents, stored[start].files)
            # A file that we left may have been written since, from the marks as they were.
            if is_certain and not (start in read_earlier and len(changes.puts) < len(documents)):
                self._published[start] = (page, ranges)
            return bool(changes)

        # A page that a changed build starts comes before those that link to it, and goes after.
        turns = {s: 2 if not page else 0 if s in self._positions else 1 for s, page in due.items()}
        for turn in sorted(set(turns.values())):
            wrote |= any(index.scheduler.each(publish, [s for s in due if turns[s] == turn]))
        return wrote

    def _entries(
        self, states: Mapping[str, CommitState], decisions: Decisions
    ) -> dict[str, CatalogueEntry | None]:
        return {c: entry_of(c, s.facts, self._index.config, decisions) for c, s in states.items()}

    def _doubted(self, entries: _Entries) -> set[str]:
        if not self._trusts_marks:
            return set(entries)
        commits = {CATALOGUE_MARKS + mark_of(each): c for c, each in entries.items() if each}
        return {commits[key] for key in missing_marks(self._index, commits)}

    def _widen(self, marks: CatalogueMarks) -> None:
        """Take in the pages that our builds have left, and in a repair the folders' builds."""
        reached = {page.start for page in self._pages(marks, self._positions)}
        self._positions.update(filter(None, self._published.keys() - reached))
        self._has_front |= None in self._published
        if self._index.is_repair:
            pages = [
                page for page in self._pages(marks, self._starts) if page.start in self._starts
            ]
            for page in [*pages, marks.front] if BUILDS in self._folders else pages:
                self._positions.update(page.marks.keys() - {page.next_start})

    def _planned(self, marks: CatalogueMarks) -> dict[_Start, PageMarks | None]:
        """The pages that concern us. None stands for one that must not be there."""
        starts = sorted(position for position in self._positions if position.starts_page)
        pages = [*self._pages(marks, self._positions), *([marks.front] if self._has_front else [])]
        return {**dict.fromkeys(starts), **{page.start: page for page in pages}}

    def _pages(self, marks: CatalogueMarks, positions: Iterable[Position]) -> list[PageMarks]:
        # One at a time, newest first, since one listing often serves the next position too.
        return [page for each in sorted(positions, reverse=True) for page in marks.pages_at(each)]

    def _mend_marks(self, marks: CatalogueMarks, entries: _Entries) -> bool:
        """Give each position the mark of its commit's entry, if that is there, and no other."""
        known = {position for position in self._positions if position.commit in entries}
        pages = {page.start: page for page in self._pages(marks, known)}.values()
        stored = {name for page in pages for each in known for name in page.marks.get(each, ())}
        present = filter(None, entries.values())
        wanted = {mark_of(each) for each in present if Position(each.time, each.commit) in known}
        if stored != wanted:
            self._published = dict.fromkeys(self._published)
            marks.change(sorted(wanted - stored), sorted(stored - wanted))
        return stored != wanted

    def _render(
        self, page: PageMarks | None, stored: _StoredPage, entries: _Entries, decisions: Decisions
    ) -> tuple[dict[str, Document], bool]:
        """The page's files, and whether the marks vouch for each of its entries."""
        if page is None:
            return {}, True
        index, folder = self._index, _folder(page.start)
        known = {**stored.entries, **{mark_of(each): each for each in entries.values() if each}}
        found = {p: known.get(names[0]) for p, names in page.marks.items() if len(names) == 1}
        unknown = [position for position in page.marks if not found.get(position)]
        read = self._entries(read_commit_states(index, {p.commit for p in unknown}), decisions)
        found |= {position: read.get(position.commit) for position in unknown}
        listed = [each for p in page.marks if (each := found[p]) and each.time == p.time]
        planned = plan_page(page.start, listed, page.next_start, index.config, decisions)
        html = catalogue_html(planned, "../" * (folder.count("/") + 1), index.config)
        documents = {f"{folder}/index.html": html, f"{folder}/index.json": json_document(planned)}
        return documents, [(mark_of(each),) for each in listed] == list(page.marks.values())

    def _read_page(self, start: _Start) -> _StoredPage:
        store, folder = self._index.store, _folder(start)

        def entries() -> list[CatalogueEntry]:
            with suppress(ArchivedError, ValueError, RecursionError):
                blob = store.get(f"{folder}/index.json")
                page = json.decode(blob.body if blob else b"", type=CataloguePage)
                return [*page.builds, *filter(None, [page.before])]
            return []

        files, found = together(
            self._index.scheduler, lambda: by_key(store.entries(f"{folder}/index.")), entries
        )
        return _StoredPage(files, {mark_of(entry): entry for entry in found})

    def _publish_month(self, month: str) -> bool:
        listing, key = by_key(self._index.store.entries(f"{month}/")), f"{month}/index.json"
        starts = set(filter(None, (Position.of_folder(folder_of(each)[:-1]) for each in listing)))
        planned = {key: json_document(plan_month(starts))} if starts else {}
        return bool(self._apply(planned, {key: listing[key]} if key in listing else {}))

    def _apply(self, planned: Mapping[str, Document], stored: Mapping[str, Entry]) -> PageChanges:
        changes = diff_pages(self._index, planned, stored)
        apply_pages(self._index, changes, stored)
        return changes


def _folder(start: _Start) -> str:
    return start.folder if start else BUILDS
