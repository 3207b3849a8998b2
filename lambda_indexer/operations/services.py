"""The services that an operation may use, with helpers for time budgets and state updates."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec import Struct, json

from lambda_indexer.indexing.index import Index
from lambda_indexer.operations.tasks import Task
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.storage.aws.queue import Queue
from lambda_indexer.storage.scheduling import retrying
from lambda_indexer.storage.state.documents import StateFile

T = TypeVar("T")

# The AWS CLI gives up after 60 seconds, and then invokes again.
DEFAULT_SECONDS = 40
SILENT_DAYS = 7
_SAFETY_SECONDS = 120


def _no_progress(done: int, total: int) -> None:
    pass


class Services(Struct, frozen=True):
    index: Index
    uploads: Queue | None = None
    work: Queue | None = None  # for long jobs, so that uploads do not wait behind them
    dead_letters: Queue | None = None
    may_prune: bool = True
    silent_days: float = SILENT_DAYS  # after which nightly counts as stopped; 0 for never
    progress: Callable[[int, int], None] = _no_progress

    @property
    def has_queue(self) -> bool:
        return self.queue_for(is_task=True) is not None

    def queue_for(self, *, is_task: bool) -> Queue | None:
        return (self.work if is_task else None) or self.uploads

    def send_tasks(self, tasks: Iterable[Task], delay_seconds: int = 0) -> None:
        queue = self.queue_for(is_task=True)
        assert queue is not None
        queue.send([json.encode(task).decode() for task in tasks], delay_seconds)


class Budget:
    """How long one call may walk the bucket before it answers with a cursor."""

    def __init__(self, index: Index, seconds: float | None) -> None:
        self._scheduler, self._started = index.scheduler, index.scheduler.now()
        self._seconds = DEFAULT_SECONDS if seconds is None else seconds

    @property
    def is_spent(self) -> bool:
        elapsed = seconds_between(self._started, self._scheduler.now())
        return elapsed >= self._seconds or self._scheduler.seconds_left() < _SAFETY_SECONDS


def update(index: Index, file: StateFile[T], change: Callable[[T], T]) -> T:
    """Change a state file by compare-and-swap. `change` may rerun, even on its own result."""

    def attempt() -> T:
        before = file.read(index.store)
        return file.save(index.store, before, change(before.value)).value

    return retrying(index.scheduler, attempt)
