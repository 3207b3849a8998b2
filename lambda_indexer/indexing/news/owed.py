"""Sends the events that a failure to send, or a worker's death, has left in notes."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from random import Random

from msgspec import DecodeError, json

from lambda_indexer.errors import OBJECT_ERRORS, WheelIndexError
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import listed_entries
from lambda_indexer.indexing.news.notes import NEWS_SECONDS, NOTES, READY, Note, leave, try_to_send
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.rules.account.events import Event
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.storage.scheduling import batches, check_time
from lambda_indexer.storage.store import Entry

_NAME = re.compile(rf"({READY}|[0-9a-f]{{40}}|[0-9a-f]{{64}})\.[0-9a-f]{{32}}")
_LONGEST_LIFE_SECONDS = 900  # of a worker, which may yet send its own
_FAILURES_IN_A_ROW = 3  # one may be a note that the receiver always refuses
_AT_ONCE = 25


def send_owed(index: Index, retried: Collection[str] = ()) -> None:
    """Send all that is owed, or only the notes of commits whose work is being retried."""
    if index.send_events is None:
        return
    try:
        ready, dead = [], []
        for name, entry in listed_entries(index, NOTES, _NAME.fullmatch).items():
            start, age = (
                name.partition(".")[0],
                seconds_between(entry.modified, index.scheduler.now()),
            )
            if retried:
                dead += [entry] if start in retried else []
            elif age > NEWS_SECONDS:
                index.observer.warn(f"The events in {entry.key} were never sent, and are dropped.")
                index.store.delete(entry.key, entry.etag)
            elif start == READY:
                ready.append(entry)
            elif age > _LONGEST_LIFE_SECONDS:
                dead.append(entry)
        _send_ready(index, ready)
        for some in batches(dead, _AT_ONCE):
            settle_anew(index, list(filter(None, (_read(index, entry) for entry in some))))
    except WheelIndexError as error:
        index.observer.warn(f"Events are left to the next sweep: {error}")


def settle_anew(index: Index, notes: Collection[Note]) -> None:
    """Bring the notes' commits up to date, and so find out which of their events are true."""
    if notes:
        reconcile(index, Scope({note.commit: () for note in notes}, notes=notes))


def _send_ready(index: Index, entries: Iterable[Entry]) -> None:
    """Send the oldest first. After a failure the order is by lot, so no note blocks the rest."""
    waiting, failures = sorted(entries, key=lambda entry: entry.modified, reverse=True), 0
    while waiting and failures < _FAILURES_IN_A_ROW:
        check_time(index.scheduler)
        entry = waiting.pop()
        if (note := _read(index, entry)) is None:
            continue
        unsent = try_to_send(index, note.events)
        if len(unsent) == len(note.events):
            failures += 1
            Random(index.scheduler.now()).shuffle(waiting)
            continue
        if unsent:
            leave(index, unsent)
        index.store.delete(note.key, entry.etag)
        failures = 0


def _read(index: Index, entry: Entry) -> Note | None:
    """None if it is gone or damaged. A damaged one is dropped when it is old enough."""
    with suppress(DecodeError, *OBJECT_ERRORS):
        blob = index.store.get(entry.key)
        if blob and (events := json.decode(blob.body, type=list[Event])):
            return Note(entry.key, events, blob.etag)
    return None
