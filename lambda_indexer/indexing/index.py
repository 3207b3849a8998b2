"""`Index`: the store, config, scheduler and observer that the write path is given."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import Protocol, TypeVar

from msgspec import Struct, field

from lambda_indexer.errors import OBJECT_ERRORS
from lambda_indexer.memo import Memo
from lambda_indexer.rules.account.events import Event
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.channels.routing import channel_named
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.inspection import TAIL_BYTES
from lambda_indexer.storage.scheduling import Scheduler
from lambda_indexer.storage.state.decisions import DECISIONS_FILE
from lambda_indexer.storage.store import Store

T = TypeVar("T")

OWN_ETAGS_KEPT = 1000


class Metric(StrEnum):
    INDEXED = "WheelsIndexed"
    HELD = "WheelsHeld"
    OVERWRITTEN = "WheelsOverwritten"
    DIFFERING = "WheelsUnlikeRelease"
    MISPLACED = "WheelsMisplaced"
    CONFLICTS = "Conflicts"
    CLASHES = "ReleaseClashes"
    REFILLS = "Refills"
    STATE_REBUILT = "StateFilesRebuilt"
    SKIPPED = "CommitsSkipped"
    MESSAGES_FAILED = "MessagesFailed"
    UPLOAD_TO_LISTED = "UploadToListedSeconds"
    NIGHTLY_LAG = "NightlyLagSeconds"
    NIGHTLY_AGE = "NightlyAgeSeconds"
    STALE_SLOTS = "StaleSlots"
    EVENTS_UNSENT = "EventsUnsent"


class Observer(Protocol):
    def info(self, message: str, **fields: object) -> None: ...

    def warn(self, message: str, **fields: object) -> None: ...

    def count(self, metric: Metric, value: float = 1) -> None: ...


class Silence:
    def info(self, message: str, **fields: object) -> None:
        pass

    def warn(self, message: str, **fields: object) -> None:
        pass

    def count(self, metric: Metric, value: float = 1) -> None:
        pass


def no_cdn(keys: Iterable[str]) -> None:
    pass


class Index(Struct, frozen=True):
    store: Store
    config: Config
    scheduler: Scheduler
    observer: Observer = Silence()
    invalidate: Callable[[Iterable[str]], None] = no_cdn
    # With None, no events are made. It gives False if it leaves them to another process.
    send_events: Callable[[Sequence[Event]], bool] | None = None
    small_bytes: int = TAIL_BYTES  # a wheel up to this size never waits for a later pass
    is_repair: bool = False  # also check pages' headers and commits' marks, at a request each
    # The ETag that this process last gave each page. It saves a HEAD to see who wrote the page.
    own_etags: Memo[str] = field(default_factory=lambda: Memo(OWN_ETAGS_KEPT))

    def channel(self, name: str) -> PooledChannel:
        return channel_named(name, self.config)

    def decisions(self) -> Decisions:
        return DECISIONS_FILE.read(self.store).value

    def decisions_to_publish(self) -> Decisions:
        """The decisions, with their evidence file put first. Pages may use only these."""
        return DECISIONS_FILE.secure(self.store)

    def report_damage(self, damage: str | None) -> None:
        if damage:
            self.observer.warn(f"{damage}. It is being rebuilt.", damage=damage)
            self.observer.count(Metric.STATE_REBUILT)


def each_usable(
    index: Index, work: Callable[[str], T], names: Iterable[str]
) -> tuple[dict[str, T], dict[str, Exception]]:
    """Run `work` on each name. Return the results, and the errors for bad objects."""
    results: dict[str, T] = {}
    errors: dict[str, Exception] = {}

    def attempt(name: str) -> None:
        try:
            results[name] = work(name)
        except OBJECT_ERRORS as error:
            errors[name] = error

    index.scheduler.each(attempt, names)
    return dict(sorted(results.items())), dict(sorted(errors.items()))
