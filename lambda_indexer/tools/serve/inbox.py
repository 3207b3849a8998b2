"""Does the queue's and the function's part: keeps events in memory until they are indexed.

What a stopped or killed server had not indexed, the sweep at its next start finds.
"""

import threading
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.memo import age_caches
from lambda_indexer.rules.keys import FileKey
from lambda_indexer.tools.serve.hosted import Hosted

_COMMITS_AT_ONCE = 10
_PAUSES_BEFORE_RETRIES = (1, 5, 15, 60)  # seconds. After those, it is left to the sweep


@dataclass
class _Events:
    """What is known to have happened under one commit."""

    keys: set[str] = field(default_factory=set)
    expired: set[str] = field(default_factory=set)
    failures: int = 0
    due: float = 0


class Inbox:
    """Any number of threads may `work` at once. No two take the same commit."""

    def __init__(self, hosted: Hosted) -> None:
        self._hosted, self._changed = hosted, threading.Condition()
        self._waiting: dict[str, _Events] = {}
        self._taken: set[str] = set()

    def __len__(self) -> int:
        """The commits that are waiting or being indexed."""
        with self._changed:
            return len(self._waiting.keys() | self._taken)

    def add(self, uploads: Iterable[FileKey], expired: Collection[str] = ()) -> None:
        with self._changed:
            for upload in uploads:
                events = self._waiting.setdefault(upload.commit, _Events())
                events.keys.add(upload.key)
                events.expired |= {upload.key}.intersection(expired)
                events.due = 0
            self._changed.notify_all()

    def work(self) -> None:
        while not self._hosted.stopping.is_set():
            if taken := self._take():
                self._finish(taken, self._index(taken))

    def _take(self) -> dict[str, _Events]:
        with self._changed:
            now = time.monotonic()
            due = [c for c, e in self._waiting.items() if e.due <= now and c not in self._taken]
            taken = {commit: self._waiting.pop(commit) for commit in due[:_COMMITS_AT_ONCE]}
            self._taken.update(taken)
            if not taken:
                self._changed.wait(0.25)
            return taken

    def _index(self, taken: Mapping[str, _Events]) -> Mapping[str, Exception]:
        keys = [key for events in taken.values() for key in events.keys]
        expired = [key for events in taken.values() for key in events.expired]
        age_caches(len(taken))
        try:
            return reconcile(self._hosted.index(), Scope.of_events(keys, expired)).failures
        except Exception as error:  # the worker must live on
            return dict.fromkeys(taken, error)

    def _finish(self, taken: Mapping[str, _Events], errors: Mapping[str, Exception]) -> None:
        with self._changed:
            self._taken.difference_update(taken)
            for commit in () if self._hosted.stopping.is_set() else taken.keys() & errors.keys():
                self._hosted.log.error(f"Indexing {commit}", errors[commit])
                self._retry(commit, taken[commit])
            self._changed.notify_all()

    def _retry(self, commit: str, failed: _Events) -> None:
        if failed.failures < len(_PAUSES_BEFORE_RETRIES):
            due = time.monotonic() + _PAUSES_BEFORE_RETRIES[failed.failures]
            events = self._waiting.setdefault(
                commit, _Events(failures=failed.failures + 1, due=due)
            )
            events.keys |= failed.keys
            events.expired |= failed.expired
