"""Ends a reconcile's notes: sends the events that its pages bear out."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.news.notes import Note, tell
from lambda_indexer.pages.plan import Page, ProjectPage
from lambda_indexer.rules.account.events import HELD, LISTED, OWN_PAGES, RELEASED, YANKED, Event


def settle(
    index: Index, notes: Collection[Note], pages_of: Callable[[str], Iterable[Page]]
) -> None:
    """`pages_of` gives the pages of a commit or channel, as they now stand."""

    @cache
    def shown_on(name: str) -> set[tuple[str | None, ...]]:
        links = (x for page in pages_of(name) if isinstance(page, ProjectPage) for x in page.links)
        shown: set[tuple[str | None, ...]] = set()
        for file, reason in ((link.file, link.yanked) for link in links):
            if reason is not None:
                shown.add((YANKED, file.commit, file.path, reason))
            elif file.is_main:
                shown.add((LISTED, file.commit, file.path, file.sha256))
                shown.add((RELEASED, file.commit, file.name.project))
        return shown

    def is_true(event: Event) -> bool:
        channel = event.listed_in or OWN_PAGES
        shown = shown_on(event.commit if channel == OWN_PAGES else channel)
        if event.type == RELEASED:
            return (RELEASED, event.commit, event.project) in shown
        detail = event.sha256 or event.reason
        found = ((event.type, event.commit, path, detail) in shown for path in event.files)
        return event.type == HELD or any(found)

    try:
        tell(index, (event for note in notes for event in note.events if is_true(event)))
        index.scheduler.each(lambda note: index.store.delete(note.key, note.etag or ""), notes)
    except WheelIndexError as error:  # the pages are right, so nothing may fail for this
        index.observer.warn(f"Events are left to the sweep: {error}")
