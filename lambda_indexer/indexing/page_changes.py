"""Compares planned pages with stored ones, so that only those that differ are written."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from lambda_indexer.errors import DeniedError
from lambda_indexer.indexing.changes import Change, Delete, KeepIfForeign, Put
from lambda_indexer.indexing.index import Index
from lambda_indexer.pages.document import Document
from lambda_indexer.rules.keys import folder_of, is_page
from lambda_indexer.storage.store import Entry, Head, Headers


class PageChanges(Struct, frozen=True):
    stored: Mapping[str, Entry]  # as listed before the sources were read
    puts: Mapping[str, Document]
    deletes: tuple[str, ...]
    foreign: tuple[str, ...]  # unplanned pages that someone else wrote, and so stay
    denied: tuple[str, ...]  # unplanned pages that the indexer may not read, and so stay

    def __bool__(self) -> bool:
        return bool(self.puts or self.deletes)

    def safeguards(self) -> list[Change]:
        """Changes to make before `waves`: they back up any page that someone else wrote."""
        replaced = (self.stored[key] for key in self.puts if key in self.stored)
        return [KeepIfForeign(e.key, e.etag) for e in replaced if e.etag != self.puts[e.key].md5]

    def waves(self) -> list[list[Change]]:
        """The puts, then the deletes. A folder's page is put after the new pages below it."""
        new = {folder_of(key) for key in self.puts if key not in self.stored}
        waves: dict[int, list[Change]] = {}
        for key, page in self.puts.items():
            folder, expect = folder_of(key), self.stored[key].etag if key in self.stored else None
            depths = {other.count("/") for other in new - {folder} if other.startswith(folder)}
            put = Put(key, page.body, expect, Headers(page.content_type))
            waves.setdefault(len(depths), []).append(put)
        deletes: list[Change] = [Delete(key, self.stored[key].etag) for key in self.deletes]
        return [*(waves[turn] for turn in sorted(waves)), deletes]


def by_key(entries: Iterable[Entry]) -> dict[str, Entry]:
    return {entry.key: entry for entry in entries}


def list_folders(index: Index, folders: Iterable[str]) -> dict[str, Entry]:
    listings = index.scheduler.each(lambda f: list(index.store.entries(f"{f}/")), sorted(folders))
    return by_key(entry for listing in listings for entry in listing)


def heads_of(index: Index, keys: Iterable[str]) -> tuple[dict[str, Head], set[str]]:
    """HEAD these keys. Return the objects found, and the keys whose HEAD was denied."""
    denied = set()

    def head(key: str) -> Head | None:
        try:
            return index.store.head(key)
        except DeniedError as error:
            index.observer.warn(f"{key} is left as it is: {error}", unreadable=key)
            denied.add(key)
            return None

    heads = index.scheduler.each(head, sorted(keys))
    return {each.entry.key: each for each in heads if each}, denied


def diff_pages(
    index: Index, planned: Mapping[str, Document], stored: Mapping[str, Entry]
) -> PageChanges:
    """What must change for the stored pages to be the planned ones, and no others."""
    store = index.store
    differing = [k for k, page in planned.items() if k not in stored or stored[k].etag != page.md5]
    if not store.etags_are_md5:  # as under KMS, where only the bytes can tell
        alike = [k for k in differing if k in stored and stored[k].size == len(planned[k].body)]
        alike = [key for key in alike if not stored[key].is_cold]
        blobs = dict(zip(alike, index.scheduler.each(store.get, alike), strict=True))
        same = {
            key
            for key, blob in blobs.items()
            if blob and (blob.body, blob.etag) == (planned[key].body, stored[key].etag)
        }
        differing = [key for key in differing if key not in same]
    differing += sorted(k for k in planned.keys() - set(differing) if stored[k].is_cold)
    if index.is_repair:
        heads = index.scheduler.each(store.head, sorted(planned.keys() - set(differing)))
        differing += [
            head.entry.key
            for head in heads
            if head and not _has_headers(head, planned[head.entry.key])
        ]
    unplanned, denied = heads_of(index, (k for k in stored if is_page(k) and k not in planned))
    return PageChanges(
        stored,
        {key: planned[key] for key in differing},
        tuple(key for key, head in unplanned.items() if head.is_ours),
        tuple(key for key, head in unplanned.items() if not head.is_ours),
        tuple(sorted(denied)),
    )


def _has_headers(head: Head, page: Document) -> bool:
    """Whether a page is ours with the right type. Installers refuse one copied via a disk."""
    return (
        head.is_ours and head.headers.content_type.split(";")[0] == page.content_type.split(";")[0]
    )
