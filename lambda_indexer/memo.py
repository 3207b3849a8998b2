"""Caches that a warm function keeps between requests. Losing one costs only time."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from itertools import count
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_clears: list[Callable[[], None]] = []
_EVENTS_REMEMBERED = 200
_events = count(1)


def age_caches(events: int) -> None:
    """Count handled events, and empty the caches now and then, so that memory does not grow."""
    if 0 in [next(_events) % _EVENTS_REMEMBERED for _ in range(events)]:
        forget_everything()


def forget_everything() -> None:
    """Empty every cache. Most of what they hold is of commits that will not be asked for again."""
    for clear in _clears:
        clear()


def cached(most: int) -> Callable[[F], F]:
    """Cache a pure function's latest results, where those are all of about one size."""

    def decorate(function: F) -> F:
        wrapped = lru_cache(most)(function)
        _clears.append(wrapped.cache_clear)
        return cast(F, wrapped)

    return decorate


class Memo(Generic[T]):
    """A cache of recent values, up to twice `most_weight`. A race only loses an entry."""

    def __init__(self, most_weight: int) -> None:
        self._most_weight = most_weight
        self.clear()

    def forgettable(self) -> "Memo[T]":
        """Have `forget_everything` empty this memo. Only for one that is never discarded."""
        _clears.append(self.clear)
        return self

    def clear(self) -> None:
        self._young: dict[Hashable, tuple[T, int]] = {}
        self._old: dict[Hashable, tuple[T, int]] = {}
        self._weight = 0

    def get(self, key: Hashable) -> T | None:
        if found := self._young.get(key):
            return found[0]
        return self.put(key, *found) if (found := self._old.get(key)) else None

    def put(self, key: Hashable, value: T, weight: int) -> T:
        replaced = self._young.get(key)
        self._weight += weight - (replaced[1] if replaced else 0)
        self._young[key] = value, weight
        self._old.pop(key, None)
        if self._weight > self._most_weight:
            self._old, self._young, self._weight = self._young, {}, 0
        return value


def memoized(most_weight: int, weigh: Callable[[Any, Any], int]) -> Callable[[F], F]:
    """Cache a pure function that never gives None. `weigh` takes its first argument and result."""

    def decorate(function: F) -> F:
        memo = Memo[Any](most_weight).forgettable()

        @wraps(function)
        def remembering(*arguments: Hashable) -> Any:
            if (value := memo.get(arguments)) is None:
                value = function(*arguments)
                memo.put(arguments, value, weigh(arguments[0], value))
            return value

        return cast(F, remembering)

    return decorate
