"""The work that is waiting or under way, and the step at which each piece of it was caused."""

import json
import math
from dataclasses import dataclass, field
from types import SimpleNamespace

from lambda_indexer.errors import ConflictError, OutOfTimeError, StoreError

_EXPECTED = (StoreError, ConflictError, OutOfTimeError)


@dataclass(eq=False)
class Job:
    """What one worker was given: the keys of some events, or one payload."""

    config: dict
    keys: list
    payload: dict
    origin: int  # the step of the upload or the request that it goes back to
    started: int
    touched: set = field(default_factory=set)  # the keys that it wrote, or set out to write
    listed: set = field(default_factory=set)  # the prefixes that it listed

    @property
    def is_retention(self):
        return self.payload.get("task") == "retention"

    @property
    def is_prune(self):
        return self.is_retention or self.payload.get("action") == "prune"

    def expects(self, error):
        return isinstance(error, _EXPECTED) or "is gone" in str(error)


class Backlog:
    """Each list holds pairs of an origin and a message."""

    def __init__(self, now):
        self._now = now
        self.events, self.payloads, self.tasks, self.late_writes = [], [], [], []
        self.jobs = {}  # by worker

    def notify(self, key):
        self.events.append((self._now(), key))

    def ask(self, payload, origin=None):
        self.payloads.append((self._now() if origin is None else origin, payload))

    def queue_for(self, job):
        """The function's work queue. A task has the origin of the job that sent it."""

        def send(bodies, delay_seconds=0):
            self.tasks += [(job.origin, json.loads(body)) for body in bodies]

        return SimpleNamespace(send=send, depth=lambda: len(self.tasks))

    @property
    def has_messages(self):
        return bool(self.events or self.payloads or self.tasks)

    def take(self, rng):
        """The keys of some events or else a payload, and their origin."""
        source = rng.choice([each for each in (self.events, self.payloads, self.tasks) if each])
        most = min(len(source), rng.choice([1, 1, 3]) if source is self.events else 1)
        origins, messages = zip(
            *(source.pop(rng.randrange(len(source))) for _ in range(most)), strict=True
        )
        if source is self.events:
            return list(messages), {}, min(origins)
        return [], messages[0], origins[0]

    def hand_back(self, job):
        self.events += [(job.origin, key) for key in job.keys]
        if "task" in job.payload:
            self.tasks.append((job.origin, job.payload | {"resumed": True}))
        elif job.payload:
            self.ask(job.payload, job.origin)  # the operator tries again

    def oldest_origin(self):
        waiting = (*self.events, *self.payloads, *self.tasks, *self.late_writes)
        origins = [origin for origin, _ in waiting] + [job.origin for job in self.jobs.values()]
        return min(origins, default=math.inf)

    def has(self, *names):
        """Whether an action or a task of one of these names is waiting or under way."""
        payloads = [payload for _, payload in (*self.payloads, *self.tasks)]
        payloads += (job.payload for job in self.jobs.values())
        return any(each.get("action", each.get("task")) in names for each in payloads)
