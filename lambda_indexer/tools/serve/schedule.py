"""Sweeps at the start and every hour, and in between scans for uploads that sent no event."""

import math
import threading
import time

from lambda_indexer.memo import forget_everything
from lambda_indexer.operations.payload import Sweep
from lambda_indexer.operations.repair.sweep import RECENT_SECONDS, scan, sweep
from lambda_indexer.operations.services import Services
from lambda_indexer.tools.serve.hosted import Hosted

_SWEEP_SECONDS = 3600
_RESTS_PER_SCAN = 4  # times its own length, so that a large bucket is not listed without end
_CLOCKS_DIFFER_SECONDS = 10  # the store's and ours


class Schedule:
    def __init__(self, hosted: Hosted, scan_seconds: float) -> None:
        self._hosted, self._scan_seconds = hosted, scan_seconds
        self._swept = -math.inf  # when the last sweep began
        self._listed = time.monotonic() - RECENT_SECONDS  # and the last listing that succeeded
        self.has_begun = threading.Event()  # the first sweep has ended, well or not

    def work(self) -> None:
        stopping, rest = self._hosted.stopping, 0.0
        while not stopping.wait(rest):
            began, rest = time.monotonic(), self._scan_seconds
            is_sweep = began - self._swept >= _SWEEP_SECONDS
            try:
                if is_sweep:
                    self._sweep(began)
                else:
                    scan(self._hosted.index(), began - self._listed + _CLOCKS_DIFFER_SECONDS)
                    rest = max(rest, _RESTS_PER_SCAN * (time.monotonic() - began))
                self._listed = began
            except Exception as error:  # the schedule must live on
                if not stopping.is_set():
                    self._hosted.log.error("The sweep" if is_sweep else "A scan", error)
            self.has_begun.set()

    def _sweep(self, began: float) -> None:
        # One that fails waits its hour too, or one bad object would keep every scan from running.
        self._swept = began
        try:
            sweep(Services(self._hosted.index()), Sweep())
        finally:
            forget_everything()
        self._hosted.log.info("The sweep has ended.")
