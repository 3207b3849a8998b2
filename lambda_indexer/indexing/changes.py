"""The changes that a target plans, and `apply`, which makes them in the bucket."""

from collections.abc import Iterable, Iterator
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from lambda_indexer.errors import ConflictError
from lambda_indexer.indexing.index import Index
from lambda_indexer.rules.layout import STATE
from lambda_indexer.storage.state.documents import STATE_HEADERS, StateFile, Versioned
from lambda_indexer.storage.store import Head, Headers, put_once

T = TypeVar("T")

REPLACED = f"{STATE}replaced/"


class Change(Protocol):
    def make(self, index: Index) -> bool:
        """Make the change. Return True if its target must run again, as after most writes."""


class Changes:
    """Changes in waves. A wave's changes run in parallel, after the previous wave ends."""

    def __init__(self, *waves: Iterable[Change]) -> None:
        self.waves = [wave for wave in map(list, waves) if wave]

    def __bool__(self) -> bool:
        return bool(self.waves)

    def __iter__(self) -> Iterator[Change]:
        return (change for wave in self.waves for change in wave)

    def split_at_save(self) -> tuple["Changes", "Changes"]:
        """The waves that lead up to a `Save`, if there is one, and all the others."""
        saving = (n for n, wave in enumerate(self.waves) if any(isinstance(c, Save) for c in wave))
        at = next(saving, 0)
        return Changes(*self.waves[:at]), Changes(*self.waves[at:])


def apply(index: Index, changes: Changes) -> bool:
    """Make the changes, and return whether any wrote. A conflict stops the waves that follow."""
    each = index.scheduler.each
    wrote = [any(each(lambda change: change.make(index), wave)) for wave in changes.waves]
    return any(wrote)


class Put(Struct, frozen=True):
    """Writes an object, such as a page, unless someone changed it since it was read."""

    key: str
    body: bytes
    expect: str | None  # the ETag that was read; None if there was no object
    headers: Headers

    def make(self, index: Index) -> bool:
        etag = index.store.put(self.key, self.body, self.expect, self.headers)
        index.own_etags.put(self.key, etag, 1)
        return True


class PutOnce(Struct, frozen=True):
    """Puts an object whose key names its content, so that another worker's put is as good."""

    key: str
    body: bytes = b""
    headers: Headers = STATE_HEADERS

    def make(self, index: Index) -> bool:
        put_once(index.store, self.key, self.body, self.headers)
        return True


class Delete(Struct, frozen=True):
    key: str
    expect: str

    def make(self, index: Index) -> bool:
        index.store.delete(self.key, self.expect)
        return True


class Save(Struct, Generic[T], frozen=True):
    """Writes a state file. If the value is unchanged, checks that the file is too."""

    file: StateFile[T]
    before: Versioned[T]
    value: T

    @property
    def differs(self) -> bool:
        return self.before.differs_from(self.value)

    def make(self, index: Index) -> bool:
        if self.differs:
            self.file.save(index.store, self.before, self.value)
            return True
        found = index.store.head(self.file.key)
        if (found.entry.etag if found else None) != self.before.etag:
            raise ConflictError(f"{self.file.key} changed since it was read.")
        return False


class KeepIfForeign(Struct, frozen=True):
    """Backs up an object that the indexer did not write, before a later wave replaces it."""

    key: str
    etag: str

    def make(self, index: Index) -> bool:
        if index.own_etags.get(self.key) != self.etag:  # no listing shows whose an object is
            keep_if_foreign(index, index.store.head(self.key))
        return False


def keep_if_foreign(index: Index, found: Head | None) -> None:
    """Copy an object that lacks the indexer's metadata to `_state/replaced/<key>.<ETag>`."""
    if found is None or found.is_ours:
        return
    entry, store = found.entry, index.store
    kept, headers = (
        f"{REPLACED}{entry.key}.{entry.etag}",
        Headers(found.headers.content_type, "no-store"),
    )
    try:
        store.copy(entry.key, entry.etag, kept, None, headers, entry.size)
    except ConflictError:
        if store.head(kept) is None:
            raise
    else:
        index.observer.info(f"{entry.key} is someone else's, and is kept as {kept}.")
