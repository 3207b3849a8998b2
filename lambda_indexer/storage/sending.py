"""What every sender of events has in common."""

import math
import time
from collections.abc import Callable, Sequence

from lambda_indexer.errors import StoreError
from lambda_indexer.rules.account.events import Event

TIMEOUT_SECONDS = 3
_SLOW_SECONDS, _PAUSE_SECONDS = 1, 60


class Sender:
    """After a slow failure it fails at once for a minute, so that the next uploads do not wait."""

    def __init__(self, send: Callable[[Sequence[Event]], None]) -> None:
        self._send, self._resumes = send, -math.inf

    def __call__(self, events: Sequence[Event]) -> bool:
        if (began := time.monotonic()) < self._resumes:
            raise StoreError("Sending failed a moment ago.")
        try:
            self._send(events)
        except StoreError:
            if time.monotonic() - began > _SLOW_SECONDS:
                self._resumes = time.monotonic() + _PAUSE_SECONDS
            raise
        return True
