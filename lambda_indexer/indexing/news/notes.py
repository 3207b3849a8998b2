"""Notes of events that are owed, and their delivery."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from msgspec import json

from lambda_indexer.errors import ConflictError, PartlySentError, StoreError
from lambda_indexer.indexing.changes import PutOnce
from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.rules.account.events import RELEASED, Event
from lambda_indexer.rules.layout import STATE
from lambda_indexer.storage.state.documents import STATE_HEADERS

NOTES = f"{STATE}news/"
READY = "ready"
NEWS_SECONDS = 14 * 86400  # what is older is news no longer


@dataclass
class Note:
    """A change that puts one commit's events on record. Racing workers share one note."""

    key: str
    events: Sequence[Event]
    etag: str | None = None  # None unless it is this worker's to send

    @property
    def commit(self) -> str:
        return self.events[0].commit

    def make(self, index: Index) -> bool:
        try:
            body = json.encode(self.events)
            self.etag = self.etag or index.store.put(self.key, body, None, STATE_HEADERS)
        except ConflictError:
            if index.store.head(self.key) is None:  # S3 may refuse both sides of a race
                raise
        return False


class Notes:
    """Those of one piece of work, which may plan the same change several times."""

    def __init__(self) -> None:
        self._by_key: dict[str, Note] = {}

    def of(self, events: Collection[Event]) -> list[Note]:
        """The notes to put for one commit's events. A release has its own, for racers to share."""
        groups = [[each] for each in events if each.type == RELEASED]
        groups += filter(None, [[each for each in events if each.type != RELEASED]])
        notes = (Note(_key(group[0].commit, group), group) for group in groups)
        return [self._by_key.setdefault(note.key, note) for note in notes]

    @property
    def own(self) -> list[Note]:
        return [note for note in self._by_key.values() if note.etag]


def tell(index: Index, events: Iterable[Event]) -> None:
    """Send events that are known to be true, or else leave them for the sweep."""
    unique = list({each.id: each for each in events}.values())
    if unsent := try_to_send(index, unique) if unique else []:
        leave(index, unsent)


def leave(index: Index, events: Sequence[Event]) -> None:
    PutOnce(_key(READY, events), json.encode(events)).make(index)


def try_to_send(index: Index, events: Sequence[Event]) -> Sequence[Event]:
    """Returns those that are still to be sent."""
    try:
        return [] if index.send_events and index.send_events(events) else events
    except StoreError as error:
        if isinstance(error, PartlySentError):
            events = [each for each in events if each.id in error.ids]
        index.observer.warn(f"{len(events)} events wait for the sweep: {error}")
        index.observer.count(Metric.EVENTS_UNSENT, len(events))
        return events


def _key(start: str, events: Iterable[Event]) -> str:
    ids = "".join(sorted(each.id for each in events))
    return f"{NOTES}{start}.{hashlib.sha256(ids.encode()).hexdigest()[:32]}"
