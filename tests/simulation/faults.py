"""The store as one worker sees it: it waits its turn before every call, and things go wrong."""

from contextlib import suppress
from functools import partial

from lambda_indexer.errors import BusyKeyError, ConflictError, DeniedError, StoreError
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.storage.scheduling import when_key_is_free
from tests.support.world import WRITES

_ANY_CALL = ["500", "503", "crash before", "crash after"]
_WRITES_ONLY = ["409", "412", "done, then 500", "done, then 412"]


class FaultyStore:
    def __init__(self, schedule, worker, job):
        self._schedule, self._worker, self._job = schedule, worker, job
        self.etags_are_md5 = schedule.store.etags_are_md5

    def __getattr__(self, operation):
        return lambda *arguments: when_key_is_free(
            self._worker, partial(self._call, operation, *arguments)
        )

    def _call(self, operation, *arguments):
        schedule, worker = self._schedule, self._worker
        key = arguments[2 if operation == "copy" else 0]
        if operation in WRITES:
            self._job.touched.add(key)
        worker.pause()
        fault = self._draw_fault(operation)
        if arguments[0] in schedule.denied:
            schedule.refuse(arguments[0])
            raise DeniedError(f"{arguments[0]} is denied")
        if operation in WRITES and self._is_busy(key):
            schedule.note(worker.name, operation, key, "429")
            schedule.store.clock.advance(seconds=0.3)  # a part of the pause that follows
            raise BusyKeyError("429")
        schedule.note(worker.name, operation, key, fault)
        request = partial(schedule.request, self._job, operation, arguments)
        if fault is None:
            return request()
        if fault == "lands late":
            schedule.backlog.late_writes.append(
                (self._job.origin, (self._job, operation, arguments))
            )
        elif fault.startswith("done") or fault == "crash after":
            with suppress(ConflictError, StoreError):
                request()
        if fault.startswith("crash"):
            schedule.crash(worker)
        raise (ConflictError if fault.endswith(("409", "412")) else StoreError)(fault)

    def _is_busy(self, key):
        store = self._schedule.store
        last = self._schedule.weather.one_write_a_second and store.objects.get(key)
        return last and seconds_between(last.entry.modified, store.clock.now()) < 1

    def _draw_fault(self, operation):
        rng, weather = self._schedule.rng, self._schedule.weather
        is_write = operation in WRITES
        # A stall between a read and the write that rests on it is what makes races.
        if rng.random() < weather.stall_rate * (3 if is_write else 0.3):
            self._worker.asleep_until = self._schedule.steps + rng.choice([30, 200, 1500])
            self._worker.pause()
            if is_write and self._schedule.is_stormy and rng.random() < weather.dies_after_stall:
                return "crash after"
        if not self._schedule.is_stormy or rng.random() >= weather.fault_rate * (
            3 if is_write else 0.3
        ):
            return None
        late = ["lands late"] * 4 * weather.late_writes
        return rng.choice(_ANY_CALL + _WRITES_ONLY + late if is_write else _ANY_CALL)
