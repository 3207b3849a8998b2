"""Tokens in the index's own bucket, where `serve` and the Worker look for them."""

from collections.abc import Callable

from msgspec import Struct

from lambda_indexer.errors import StateError
from lambda_indexer.rules.layout import STATE
from lambda_indexer.storage.scheduling import Threads, retrying
from lambda_indexer.storage.state.documents import StateFile, Versioned
from lambda_indexer.storage.store import Store
from lambda_indexer.tools.tokens.tokens import Record, Records


class _Stored(Struct, frozen=True):
    tokens: dict[str, Record] = {}


_FILE = StateFile(f"{STATE}tokens.json", _Stored(), has_checksum=False)


class BucketTokens:
    def __init__(self, store: Store) -> None:
        self._store = store

    def read(self) -> Records:
        return self._stored().value.tokens

    def update(self, change: Callable[[Records], Records]) -> None:
        def attempt() -> None:
            before = self._stored()
            _FILE.save(self._store, before, _Stored(dict(change(before.value.tokens))))

        retrying(Threads(), attempt)

    def _stored(self) -> Versioned[_Stored]:
        stored = _FILE.read(self._store)
        if stored.damage:
            raise StateError(f"{stored.damage}. Restore it, or delete it to revoke every token.")
        return stored
