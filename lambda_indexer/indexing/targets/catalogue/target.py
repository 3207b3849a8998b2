"""The catalogue: each commit's mark follows its state, and the pages follow the marks."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from msgspec import Struct, json

from lambda_indexer.errors import ArchivedError
from lambda_indexer.indexing.changes import Change, Changes
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import missing_marks
from lambda_indexer.indexing.page_changes import PageChanges, by_key, diff_pages
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets import Stage, Target
from lambda_indexer.indexing.targets.catalogue.marks import CatalogueMarks, PageMarks
from lambda_indexer.pages.catalogue import CataloguePage, excluded_ranges, plan_month, plan_page
from lambda_indexer.pages.catalogue_html import catalogue_html
from lambda_indexer.pages.document import Document
from lambda_indexer.pages.simple import json_document
from lambda_indexer.rules.catalogue import CatalogueEntry, Position, entry_of, mark_of
from lambda_indexer.rules.keys import folder_of
from lambda_indexer.rules.layout import BUILDS
from lambda_indexer.storage.scheduling import together
from lambda_indexer.storage.state.files import CATALOGUE_MARKS, CommitState
from lambda_indexer.storage.store import Entry

_Entries = dict[str, CatalogueEntry | None]  # by commit
_Start = Position | None  # of a page; None for the front one


class _StoredPage(Struct, frozen=True):
    files: Mapping[str, Entry]
    entries: Mapping[str, CatalogueEntry]  # by their marks: these spare reading commits' states


class Catalogue(Target):
    stage = Stage.PAGES
    name = "the catalogue"

    def __init__(
        self, index: Index, folders: Collection[str] = (), *, trusts_marks: bool = False
    ) -> None:
        """`folders` are pages and months to check. A repair also checks their commits.

        With `trusts_marks`, a commit whose mark is correct is assumed correct on its page.
        """
        self._index, self._folders, self._trusts_marks = index, folders, trusts_marks
        self._starts = set(filter(None, map(Position.of_folder, folders)))
        self._positions: set[Position] = set(self._starts)  # whose pages are checked
        # Those whose marks are checked too. No other is touched: a retry would not look at it.
        self._own = set(self._positions)
        self._has_front = BUILDS in folders
        self._stored: dict[_Start, _StoredPage] = {}  # the pages that this pass has read
        # Each visited page -> its inputs if it is known to be up to date, else None.
        self._published: dict[_Start, object] = {}
        self._planned: dict[_Start, object] = {}

    def read(self) -> None:
        """Read the front page, as a guess: only the marks say which page a commit is on."""
        self._stored = {}
        if not (self._published or self._starts or self._trusts_marks):
            self._read_pages([None])

    def plan(self, sources: Sources) -> Changes:
        entries, self._planned = self._entries(sources.in_scope, sources), {}
        doubted = self._doubted(entries)
        times = {commit: sources.in_scope[commit].catalogue_times for commit in doubted}
        self._own |= {Position(time, commit) for commit in times for time in times[commit]}
        self._positions |= self._own
        self._has_front |= not all(times.values())
        waves = self._plan_pages(entries, sources) if self._positions or self._has_front else []
        # A month is made from the listing of its pages, so it follows them in the closing pass.
        months = {position.month for position in self._positions if position.starts_page}
        months.update(folder for folder in self._folders if folder.count("/") == 1)
        changed = self._index.scheduler.each(self._plan_month, sorted(months))
        return Changes(*waves, *_waves_of(changed))

    def applied(self, sources: Sources) -> None:
        self._published |= self._planned

    def _plan_pages(self, entries: _Entries, sources: Sources) -> list[list[Change]]:
        """The changes to the marks, and then to the pages that are made from them."""
        ranges = excluded_ranges(sources.decisions)
        if not (self._published or self._starts or self._stored):
            self._read_pages([None])
        # A worker may have died between the front page's files, for a build that has left it since.
        self._has_front |= None in self._stored
        while True:  # until every page that is due was read before the marks were listed
            marks = CatalogueMarks(self._index)
            self._widen(marks)
            unknown = {position.commit for position in self._own} - entries.keys()
            entries |= self._entries(sources.states_of(unknown), sources)
            mending = self._mend_marks(marks, entries)
            pages = self._pages_concerned(marks)
            due = {s: page for s, page in pages.items() if self._published.get(s) != (page, ranges)}
            if not (unread := [start for start in due if start not in self._stored]):
                break
            self._read_pages(unread)

        def plan_one(start: _Start) -> PageChanges:
            page, stored, self._published[start] = due[start], self._stored[start], None
            documents, is_certain = self._render(page, stored, entries, sources)
            changes = diff_pages(self._index, documents, stored.files)
            # Another worker may rewrite a file that we skip, from the old marks: so look again.
            if is_certain and not (mending and len(changes.puts) < len(documents)):
                self._planned[start] = (page, ranges)
            return changes

        changed = dict(zip(due, self._index.scheduler.each(plan_one, due), strict=True))
        # A page that a changed build starts is put before pages link to it, and deleted after.
        turns = {s: 2 if not page else 0 if s in self._positions else 1 for s, page in due.items()}
        groups = ([changed[s] for s in due if turns[s] == turn] for turn in range(3))
        return [*mending, *(wave for group in groups for wave in _waves_of(group))]

    def _entries(self, states: Mapping[str, CommitState], sources: Sources) -> _Entries:
        config, decisions = self._index.config, sources.decisions
        return {c: entry_of(c, state.facts, config, decisions) for c, state in states.items()}

    def _doubted(self, entries: _Entries) -> set[str]:
        """The commits whose page must be looked at."""
        if not self._trusts_marks:
            return set(entries)
        commits = {CATALOGUE_MARKS + mark_of(each): c for c, each in entries.items() if each}
        return {commits[key] for key in missing_marks(self._index, commits)}

    def _widen(self, marks: CatalogueMarks) -> None:
        """Add the pages that our builds have left and, in a repair, the builds in `folders`."""
        reached = {page.start for page in self._pages(marks, self._positions)}
        self._positions.update(filter(None, self._published.keys() - reached))
        self._has_front |= None in self._published
        if self._index.is_repair:
            pages = [
                page for page in self._pages(marks, self._starts) if page.start in self._starts
            ]
            for page in [*pages, marks.front] if BUILDS in self._folders else pages:
                self._own.update(page.marks.keys() - {page.next_start})
            self._positions |= self._own

    def _pages_concerned(self, marks: CatalogueMarks) -> dict[_Start, PageMarks | None]:
        """The pages to update, by their start. A value of None means: delete that page."""
        starts = sorted(position for position in self._positions if position.starts_page)
        pages = [*self._pages(marks, self._positions), *([marks.front] if self._has_front else [])]
        return {**dict.fromkeys(starts), **{page.start: page for page in pages}}

    def _pages(self, marks: CatalogueMarks, positions: Iterable[Position]) -> list[PageMarks]:
        # One at a time, newest first, since one listing often serves the next position too.
        return [page for each in sorted(positions, reverse=True) for page in marks.pages_at(each)]

    def _mend_marks(self, marks: CatalogueMarks, entries: _Entries) -> list[list[Change]]:
        """Plan for each position to have only the mark of its commit's entry, if any."""
        known = {position for position in self._own if position.commit in entries}
        pages = {page.start: page for page in self._pages(marks, known)}.values()
        stored = {name for page in pages for each in known for name in page.marks.get(each, ())}
        present = filter(None, entries.values())
        wanted = {mark_of(each) for each in present if Position(each.time, each.commit) in known}
        if stored == wanted:
            return []
        self._published = dict.fromkeys(self._published)
        return marks.change(sorted(wanted - stored), sorted(stored - wanted))

    def _render(
        self, page: PageMarks | None, stored: _StoredPage, entries: _Entries, sources: Sources
    ) -> tuple[dict[str, Document], bool]:
        """The page's files, and whether every entry on it matches its mark."""
        if page is None:
            return {}, True
        index, folder = self._index, _folder(page.start)
        known = {**stored.entries, **{mark_of(each): each for each in entries.values() if each}}
        found = {p: known.get(names[0]) for p, names in page.marks.items() if len(names) == 1}
        unknown = [position for position in page.marks if not found.get(position)]
        read = self._entries(sources.states_of({p.commit for p in unknown}), sources)
        found |= {position: read.get(position.commit) for position in unknown}
        listed = [each for p in page.marks if (each := found[p]) and each.time == p.time]
        planned = plan_page(page.start, listed, page.next_start, index.config, sources.decisions)
        html = catalogue_html(planned, "../" * (folder.count("/") + 1), index.config)
        documents = {f"{folder}/index.html": html, f"{folder}/index.json": json_document(planned)}
        return documents, [(mark_of(each),) for each in listed] == list(page.marks.values())

    def _read_pages(self, starts: list[_Start]) -> None:
        self._stored |= zip(
            starts, self._index.scheduler.each(self._read_page, starts), strict=True
        )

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

    def _plan_month(self, month: str) -> PageChanges:
        listing, key = by_key(self._index.store.entries(f"{month}/")), f"{month}/index.json"
        starts = set(filter(None, (Position.of_folder(folder_of(each)[:-1]) for each in listing)))
        planned = {key: json_document(plan_month(starts))} if starts else {}
        return diff_pages(self._index, planned, {key: listing[key]} if key in listing else {})


def _waves_of(pages: Collection[PageChanges]) -> list[list[Change]]:
    """The waves that change these pages side by side."""
    safeguards = [change for page in pages for change in page.safeguards()]
    return [safeguards, [change for page in pages for wave in page.waves() for change in wave]]


def _folder(start: _Start) -> str:
    return start.folder if start else BUILDS
