"""What every sender of events has in common."""

import math
import time
from collections.abc import Callable, Sequence

from lambda_indexer.errors import PartlySentError, StoreError
from lambda_indexer.rules.account.events import Event
from lambda_indexer.storage.scheduling import batches

TIMEOUT_SECONDS = 3
_SLOW_SECONDS, _PAUSE_SECONDS = 1, 60

Refusals = dict[str, str]  # an event's id -> why the receiver, which is up, did not take it


class Sender:
    """After a slow failure it fails at once for a minute, so that the next uploads do not wait."""

    def __init__(self, request: Callable[[Sequence[Event]], Refusals], at_once: int = 1) -> None:
        self._request, self._at_once, self._resumes = request, at_once, -math.inf

    def __call__(self, events: Sequence[Event]) -> bool:
        if (began := time.monotonic()) < self._resumes:
            raise StoreError("Sending failed a moment ago.")
        refusals, untried = Refusals(), {each.id for each in events}
        try:
            for some in batches(events, self._at_once):
                refusals |= self._request(some)
                untried -= {each.id for each in some}
        except StoreError as error:
            if time.monotonic() - began > _SLOW_SECONDS:
                self._resumes = time.monotonic() + _PAUSE_SECONDS
            raise PartlySentError(str(error), {*untried, *refusals}) from None
        if refusals:
            raise PartlySentError(min(refusals.values()), refusals)
        return True
