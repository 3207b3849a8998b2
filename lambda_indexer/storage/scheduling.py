"""Time and concurrency, behind an interface so that a simulation can drive both."""

import math
import random
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Protocol, TypeVar

from lambda_indexer.errors import BusyKeyError, ConflictError, OutOfTimeError
from lambda_indexer.rules.model.times import stamp

T = TypeVar("T")
R = TypeVar("R")

WIDTH = 16
_ATTEMPTS = 20
_WHEELS_AT_ONCE = 4
# Unbounded, since calls nest and a full pool would deadlock. Idle threads are reused.
_POOL = ThreadPoolExecutor(sys.maxsize)


class Scheduler(Protocol):
    def each(self, work: Callable[[T], R], items: Iterable[T], width: int = WIDTH) -> list[R]:
        """Work in parallel, and return results in order. Raises the first error once all end."""

    def reading_wheel(self) -> AbstractContextManager[object]:
        """Bounds how many wheels are open at once, and so the memory in use."""

    def back_off(self, attempt: int) -> None: ...

    def now(self) -> str: ...

    def seconds_left(self) -> float: ...


def together(scheduler: Scheduler, first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    firsts: list[T] = []
    seconds: list[R] = []
    steps: list[Callable[[], None]] = [
        lambda: firsts.append(first()),
        lambda: seconds.append(second()),
    ]
    scheduler.each(lambda step: step(), steps)
    return firsts[0], seconds[0]


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def retrying(
    scheduler: Scheduler, work: Callable[[], T], on_conflict: Callable[[], None] = lambda: None
) -> T:
    """Run the work, and retry a limited number of times if it meets a conflict."""
    for attempt in range(_ATTEMPTS):
        try:
            return work()
        except ConflictError:
            on_conflict()
            scheduler.back_off(attempt)
    return work()


def when_key_is_free(scheduler: Scheduler, request: Callable[[], T]) -> T:
    """Repeat a request while its key is busy. Its condition stays, so a late write is safe."""
    for _ in range(_ATTEMPTS):
        with suppress(BusyKeyError):
            return request()
        scheduler.back_off(_ATTEMPTS)  # the longest pause: a short one would be refused again
    return request()


def check_time(scheduler: Scheduler, seconds_needed: float = 0) -> None:
    if scheduler.seconds_left() <= seconds_needed:
        raise OutOfTimeError("The time limit is near, so the work is handed back.")


class Threads:
    def __init__(self, seconds: float = math.inf) -> None:
        self._deadline = time.monotonic() + seconds
        self._wheels = threading.BoundedSemaphore(_WHEELS_AT_ONCE)

    def each(self, work: Callable[[T], R], items: Iterable[T], width: int = WIDTH) -> list[R]:
        todo = list(items)
        if len(todo) <= 1:
            return [work(item) for item in todo]
        waiting, results, errors = deque(enumerate(todo)), dict[int, R](), dict[int, Exception]()

        def take_turns() -> None:
            with suppress(IndexError):  # another thread has taken the last
                while True:
                    n, item = waiting.popleft()
                    try:
                        results[n] = work(item)
                    except Exception as error:
                        errors[n] = error

        helpers = [_POOL.submit(take_turns) for _ in range(min(width, len(todo)) - 1)]
        try:
            take_turns()
        finally:
            waiting.clear()  # after Ctrl-C, only what has begun goes on
            for helper in helpers:
                helper.result()
        if errors:
            raise errors[min(errors)]
        return [results[n] for n in range(len(todo))]

    def reading_wheel(self) -> AbstractContextManager[object]:
        return self._wheels

    def back_off(self, attempt: int) -> None:
        time.sleep(random.uniform(0, min(0.025 * 2**attempt, 1.0)))

    def now(self) -> str:
        return stamp(datetime.now(UTC))

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()
