"""Marks are empty objects under `_state/marks/`. Listing them saves reading every commit."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import TypeAlias

from msgspec import Struct

from lambda_indexer.indexing.changes import Changes, PutOnce, apply
from lambda_indexer.indexing.index import Index
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.storage.state.files import COMMITS, EMPTIED, emptied_key
from lambda_indexer.storage.store import Entry

# Most searches end within a few marks, and a short listing is much cheaper to parse.
_FIRST_PAGE, _PAGE = 100, 1000
_STATE_FILE = re.compile(r"([a-z0-9_][a-z0-9_.!-]*)\.json")
IsName: TypeAlias = Callable[[str], object]


class EnsureMark(Struct, frozen=True):
    """Puts a mark if it is missing. No page is made from it, so no target runs again."""

    key: str

    def make(self, index: Index) -> bool:
        if index.store.head(self.key) is None:
            PutOnce(self.key).make(index)
        return False


class DeleteMark(Struct, frozen=True):
    key: str

    def make(self, index: Index) -> bool:
        if found := index.store.head(self.key):
            index.store.delete(self.key, found.entry.etag)
        return False


def missing_marks(index: Index, keys: Iterable[str]) -> list[str]:
    ordered = sorted(keys)
    heads = index.scheduler.each(index.store.head, ordered)
    return [key for key, head in zip(ordered, heads, strict=True) if head is None]


def delete_marks(index: Index, keys: Iterable[str]) -> None:
    apply(index, Changes(map(DeleteMark, sorted(keys))))


def listed_entries(
    index: Index, folder: str, is_ours: IsName, after: str = "", most: int | None = None
) -> dict[str, Entry]:
    """List a folder of `_state/` by name: all of it, or the first `most` after a name.

    People and their tools leave objects anywhere, so only names of the right shape count.
    """
    found: dict[str, Entry] = {}
    while True:
        page = list(index.store.entries(folder, after and folder + after, most))
        names = ((entry.key.removeprefix(folder), entry) for entry in page)
        found.update((name, entry) for name, entry in names if is_ours(name))
        if most is None or len(page) < most or len(found) >= most:
            return dict(islice(found.items(), most))
        after = page[-1].key.removeprefix(folder)


def state_files(index: Index, folder: str, start: str = "") -> dict[str, Entry]:
    """The state files directly in a folder whose names begin with `start`, by name."""
    names = ((e.key.removeprefix(folder), e) for e in index.store.entries(folder + start))
    return {found[1]: entry for name, entry in names if (found := _STATE_FILE.fullmatch(name))}


def commit_states(index: Index, start: str = "") -> dict[str, Entry]:
    """The state file's entry for each commit beginning with `start`, less emptied ones."""
    emptied = {entry.key for entry in index.store.entries(EMPTIED + start)}
    listed = state_files(index, COMMITS, start).items()
    return {c: e for c, e in listed if commit_of(c) == c and emptied_key(c, e.etag) not in emptied}


def emptied_commits(index: Index, start: str) -> dict[str, str]:
    """When each commit that begins with `start` last lost all of its files."""
    entries = sorted(index.store.entries(EMPTIED + start), key=lambda entry: entry.modified)
    return {entry.key.removeprefix(EMPTIED).partition(".")[0]: entry.modified for entry in entries}


class StoredLane:
    """A lane (one folder of marks) in the bucket, listed in batches as it is read."""

    def __init__(self, index: Index, folder: str, is_mark: Callable[[str, str], bool]) -> None:
        """`is_mark` takes the lane's name and a mark's."""
        self.name = folder.split("/")[-2]
        self._list: Callable[[str, int], list[str]] = lambda after, most: list(
            listed_entries(index, folder, partial(is_mark, self.name), after, most)
        )
        self._page = self._list("", _FIRST_PAGE)
        self._is_last = len(self._page) < _FIRST_PAGE

    @property
    def is_empty(self) -> bool:
        return not self._page

    def after(self, mark: str) -> str | None:
        """The first mark that sorts after this text. Calls must go forward."""
        if not self._is_last and mark >= self._page[-1]:
            self._page = self._list(mark, _PAGE)
            self._is_last = len(self._page) < _PAGE
        position = bisect_right(self._page, mark)
        return self._page[position] if position < len(self._page) else None
