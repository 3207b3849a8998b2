"""Versioned JSON files under `_state/`, changed only by compare-and-swap."""

import zlib
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Generic, TypeVar

from msgspec import Meta, Raw, Struct, field, json

from lambda_indexer.errors import ArchivedError, FormatError
from lambda_indexer.memo import Memo
from lambda_indexer.storage.store import Blob, Headers, Store

T = TypeVar("T")

FORMAT = 3
STATE_HEADERS = Headers("application/json", "no-store")


class _Envelope(Struct, kw_only=True, omit_defaults=True):
    format: int
    revision: Annotated[int, Meta(ge=0, le=1 << 62)] = 0
    crc32: int | None = None
    data: Raw = Raw(b"null")


class Versioned(Struct, Generic[T], frozen=True):
    """A state file's value, and what a write that replaces it must know."""

    value: T  # the empty value when the file is missing or damaged
    etag: str | None = None  # None when the file is missing
    revision: int = 0
    damage: str | None = None
    format: int = FORMAT  # as stored

    @property
    def is_intact(self) -> bool:
        return self.etag is not None and self.damage is None

    def differs_from(self, value: T) -> bool:
        """Whether the file must be written to hold this value, intact and in today's format."""
        return value != self.value or bool(self.damage) or self.format < FORMAT


_last_seen = Memo[Versioned[Any]](12 << 20).forgettable()
_OVERHEAD = 1000


class StateFile(Struct, Generic[T], frozen=True):
    key: str
    empty: T
    # A reader for each older format that today's type cannot take as it is.
    from_format: Mapping[int, Callable[[bytes], T]] = field(default_factory=dict)
    has_checksum: bool = True  # false for a file that a person may have to edit

    def read(self, store: Store) -> Versioned[T]:
        """Fetch and decode the file, unless it is as this process last saw it."""
        known: Versioned[T] | None = _last_seen.get(self.key)
        try:
            blob = store.get(self.key, known.etag if known else None)
        except ArchivedError:
            return self._archived(store)
        if blob is None:
            return Versioned(self.empty)
        if known and known.etag == blob.etag:
            return known
        try:
            return _last_seen.put(self.key, self._decode(blob), len(blob.body) + _OVERHEAD)
        except (ValueError, RecursionError) as error:
            damage = f"{self.key} is damaged ({str(error)[:200]})"
            return Versioned(self.empty, blob.etag, damage=damage)

    def save(
        self, store: Store, before: Versioned[T], value: T, *, creates: bool = False
    ) -> Versioned[T]:
        """Write the value if the file is still as in `before`. If equal, just return `before`."""
        if not (before.differs_from(value) or creates):
            return before
        data = json.encode(value, order="deterministic")
        # Equal bytes have equal ETags; the revision keeps a stale writer's condition from passing.
        revision = before.revision + 1
        etag = store.put(self.key, self._body(data, revision), before.etag, STATE_HEADERS)
        return _last_seen.put(self.key, Versioned(value, etag, revision), len(data) + _OVERHEAD)

    def _body(self, data: bytes, revision: int, format: int = FORMAT) -> bytes:
        crc32 = zlib.crc32(data) if self.has_checksum else None
        return json.encode(_Envelope(format=format, revision=revision, crc32=crc32, data=Raw(data)))

    def _archived(self, store: Store) -> Versioned[T]:
        """What `read` returns for an archived file: the empty value, reported as damaged."""
        head = store.head(self.key)
        etag = head.entry.etag if head else None
        return Versioned(self.empty, etag, damage=f"{self.key} is archived")

    def _decode(self, blob: Blob) -> Versioned[T]:
        # An editor may have added a byte order mark to the decisions.
        envelope = json.decode(blob.body.removeprefix(b"\xef\xbb\xbf"), type=_Envelope)
        if envelope.format > FORMAT:
            raise FormatError(
                f"{self.key} has format {envelope.format}, and this release knows only up to "
                f"{FORMAT}. It is left as it is: upgrade wheel-index. If the number is damage, "
                "restore the file's previous version."
            )
        data = bytes(envelope.data)
        if self.has_checksum and zlib.crc32(data) != envelope.crc32:
            raise ValueError("the checksum does not match")
        if older := self.from_format.get(envelope.format):
            value = older(data)
        else:
            value = json.decode(data, type=type(self.empty))
        return Versioned(value, blob.etag, envelope.revision, None, envelope.format)
