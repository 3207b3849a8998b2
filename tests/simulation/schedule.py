"""One seeded schedule: users, operators and a few workers on one bucket, until the queue drains."""

import json
import random
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

from lambda_indexer.config import parse_config
from lambda_indexer.errors import ConflictError, OutOfTimeError, RequestError, StoreError
from lambda_indexer.indexing import catalogue_marks
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.reconcile import Scope, reconcile
from lambda_indexer.operations.dispatch import run_action, run_task
from lambda_indexer.operations.services import Services
from lambda_indexer.operations.tasks import parse_task
from lambda_indexer.rules import catalogue
from lambda_indexer.rules.channels import rivals
from tests.simulation import checks
from tests.simulation.draws import Project, draw_config, draw_weather
from tests.simulation.faults import FaultyStore
from tests.simulation.hashes import HashWatch
from tests.simulation.kernel import Worker
from tests.simulation.ledger import Ledger
from tests.simulation.model import Model, exclusions
from tests.simulation.people import DECISIONS, People
from tests.simulation.truth import Rules
from tests.support.memory import MemoryQueue, MemoryStore
from tests.support.released import release_1
from tests.support.world import WRITES, Recorder

_STORM_STEPS = 6_000
_MAX_STEPS = 100_000
_EXPECTED = (StoreError, ConflictError, OutOfTimeError)
_READ_ONLY = ("verify", "status")
TODAY = SimpleNamespace(
    parse_config=parse_config, Index=Index, Scope=Scope, reconcile=reconcile, Services=Services,
    run_action=run_action, run_task=lambda services, data: run_task(services, parse_task(data)),
)  # fmt: skip


@dataclass
class Job:
    """What one worker was given: the keys of some events, or one payload."""

    config: dict
    keys: list
    payload: dict
    started: int
    is_old: bool  # the release of format 1 runs it
    linked: set = frozenset()  # for retention: the files on shared pages from its start on

    def expects(self, error):
        is_refusal = "has format 2" in str(error) if self.is_old else "is gone" in str(error)
        return isinstance(error, _EXPECTED) or is_refusal


class Schedule(People):
    def __init__(self, seed, weather=None, *, conditional_writes=True):
        self.rng = rng = random.Random(seed)
        self.weather = weather or draw_weather(rng)
        self.conditional_writes = conditional_writes
        self.project, self.config = (
            Project(rng, self.weather.habits),
            draw_config(rng, self.weather),
        )
        self.store = MemoryStore(etags_are_md5=not self.weather.opaque_etags)
        self.uploads, self.truths, self.pruned = {}, {}, set()
        self.events, self.payloads, self.tasks, self.late_writes = [], [], MemoryQueue(), []
        self.asked, self.answered = [], []
        self.workers, self.crashed = {}, []
        self.trace, self.seen, self.tally = [], Recorder(), Counter()
        self.steps, self.violation = 0, None
        self.owes_reindex = self.owes_sweep = self.config_changed = self.has_lost_nightly = False
        self.timers, self.denied, self.lost_at, self.may_prune = [], set(), None, True
        self.ledger = Ledger()
        self.hashes = HashWatch(self.ledger)
        self.hashes.is_excused = self.weather.reserve is not None
        self.runs_old_release = self.weather.reserve is not None

    @property
    def is_stormy(self):
        return self.steps < _STORM_STEPS

    def run(self):
        with (
            patch.object(catalogue, "BUILDS_PER_PAGE", self.weather.builds_per_page),
            patch.object(catalogue_marks, "_LISTED_AT_ONCE", self.weather.builds_per_page + 2),
            patch.object(rivals, "RIVALS_KEPT", self.weather.rivals_kept),
        ):
            return self.unfold()

    def unfold(self):
        rng, has_retention = self.rng, "retention" in self.weather.habits
        if self.weather.is_adopted:
            self.adopt()
        for _ in range(rng.choice([0, 4, 7])):
            self.upload()
        if "waver" in self.weather.actions or has_retention:  # or a sweep would start a reindex
            self.payloads.append({"action": "reindex"})
        self.drain([], 1)
        actions = [rng.choice(self.weather.actions) for _ in range(rng.randint(3, 12))]
        if has_retention:
            self.store.clock.advance(days=3)
            actions += ["schedule_sweep", "schedule_sweep", "operate", "operate", "delete"]
            rng.shuffle(actions)
        if "wheel_variants" in self.weather.habits:
            actions += ["add_label"] * 4
            rng.shuffle(actions)
        if self.runs_old_release:
            actions.insert(rng.randrange(len(actions) + 1), "upgrade")
        self.drain(actions, 4)
        # An empty bucket has had no event, and so has no landing page yet.
        if self.owes_reindex or self.tally["lands late"] or not self.truths:
            self.repair("reindex")
        decisions = checks.decisions_in(self.store)
        if decisions.get("retention_run") or (decisions["pruning"] and self.tally["lands late"]):
            self.store.clock.advance(hours=2)
            self.repair("sweep")
            self.owes_sweep = True  # in case that one only started a reindex
        if self.owes_sweep:
            self.repair("sweep")
        if strays := self.check_settled():
            assert self.tally["handed back"], f"strays, though no worker died: {strays}"
            self.repair("sweep")
            assert all(map(self.may_be_a_release, self.check_settled())), "the sweep left strays"
        self.check_no_decision_is_lost()
        self.tally.update(self.weather.habits)
        return self

    def check_settled(self):
        archived = {key for key, each in self.store.objects.items() if each.entry.is_cold}
        indexed = filter(Rules(self.config).is_switched_on, self.uploads.values())
        uploads = list(self.ledger.settled(indexed, archived))
        decisions = checks.decisions_in(self.store)
        assert not decisions["pruning"] or self.weather.reserve is not None, "commits stay hidden"
        model = Model(uploads, self.ledger.records, self.config, decisions)
        strays = checks.check_settled(self.store, model)
        # Only nightly's head tells a snapshot's copy from that of a release with a local version.
        has_lost_copies = self.has_lost_nightly and self.config["nightly"].get("snapshots")
        return {key for key in strays if not (has_lost_copies and "+" in key.split("/")[0])}

    def may_be_a_release(self, copy):
        """The sweep leaves a snapshot's copy whose folder could also be a release's."""
        public, _, local = copy.split("/")[0].partition("+")
        return self.config["nightly"].get("snapshots") and local and "dev" not in public

    def later(self, work):
        self.timers.append((self.steps + self.rng.choice([20, 150, 600]), work))

    def drain(self, actions, most_workers):
        rng, pace = self.rng, self.rng.choice([0.005, 0.02, 0.1])
        while (
            actions
            or self.workers
            or self.has_messages()
            or self.late_writes
            or self.timers
            or self.config_changed
        ):
            self.steps += 1
            assert self.steps < _MAX_STEPS, "the queue does not drain"
            while self.timers and self.timers[-1][0] <= self.steps:
                self.timers.pop()[1]()
            awake = [w for w in self.workers if w.asleep_until <= self.steps]
            if actions and rng.random() < (pace if awake else 0.5):
                getattr(self, actions.pop())()
            elif self.late_writes and rng.random() < (0.01 if awake else 0.3):
                with suppress(ConflictError, StoreError):
                    self.late_writes.pop(rng.randrange(len(self.late_writes)))()
            elif (
                self.has_messages()
                and len(self.workers) < most_workers
                and (not awake or rng.random() < 0.1)
            ):
                self.start_worker()
            elif awake:
                self.step(rng.choice(awake))
            elif self.workers and not actions:
                min(self.workers, key=lambda w: w.asleep_until).asleep_until = 0
            if self.config_changed and all(j.config is self.config for j in self.workers.values()):
                self.config_changed = False
                self.payloads.append({"action": "reindex"})
            if self.violation:
                raise self.violation

    def repair(self, action):
        self.steps = max(self.steps, _STORM_STEPS)
        self.payloads.append({"action": action})
        self.drain([], 2)

    def note(self, *words):
        self.trace.append(words)
        self.tally[words[-1]] += 1

    # Workers

    def has_messages(self):
        return bool(self.events or self.payloads or self.tasks.bodies)

    def start_worker(self):
        rng, job = self.rng, Job(self.config, [], {}, self.steps, self.runs_old_release)
        source = rng.choice(
            [each for each in (self.events, self.payloads, self.tasks.bodies) if each]
        )
        for _ in range(min(len(source), rng.choice([1, 1, 3]) if source is self.events else 1)):
            message = source.pop(rng.randrange(len(source)))
            if source is self.events:
                job.keys.append(message)
            else:
                job.payload = message if source is self.payloads else json.loads(message)
        if job.payload.get("task") == "retention":
            job.linked = checks.shared_links(self.store)
        worker = Worker(f"w{self.steps}", self.store.clock, lambda me: self.work(me, job))
        self.workers[worker] = job
        self.note(worker.name, job.keys or job.payload, "started")

    def work(self, worker, job):
        code, tuning = TODAY, {"small_bytes": self.weather.small_bytes}
        if job.is_old:
            code, tuning["reserve"] = release_1(), self.weather.reserve
        store, config = FaultyStore(self, worker, job), code.parse_config(job.config)
        index = code.Index(store, config, worker, self.seen, **tuning)
        services = code.Services(index, work=self.tasks, may_prune=self.may_prune)
        if job.keys:
            outcome = code.reconcile(index, code.Scope.of_events(job.keys))
            job.keys = [key for key in job.keys if key[:40] in outcome.failures]
            for error in outcome.failures.values():
                if job.keys or not job.expects(error):
                    raise error
        elif "task" in job.payload:
            code.run_task(services, job.payload)
        else:
            with suppress(RequestError):
                code.run_action(services, job.payload)
                self.answered.append(job.payload)

    def step(self, worker):
        worker.step(self.rng)
        if worker.error and not self.workers[worker].expects(worker.error):
            raise worker.error
        if worker.is_done or worker in self.crashed:
            job = self.workers.pop(worker)
            worker.kill()
            if worker.error or not worker.is_done:
                self.note(worker.name, repr(worker.error), "handed back")
                self.events += job.keys
                if "task" in job.payload:
                    self.tasks.send([json.dumps(job.payload | {"resumed": True})])
                elif job.payload:
                    self.payloads.append(job.payload)  # the operator tries again
                if self.is_stormy and self.rng.random() < self.weather.outdate_rate:
                    self.outdate(job.payload)

    def crash(self, worker):
        self.crashed.append(worker)
        worker.kernel.switch()

    def request(self, job, operation, arguments):
        """Carry out a worker's call, and check the invariants if it wrote."""
        if operation not in WRITES:
            return getattr(self.store, operation)(*arguments)
        arguments, at = list(arguments), 2 if operation == "copy" else 0
        key, condition = arguments[at], {"put": 2, "copy": 3, "delete": 1}[operation]
        current = self.store.objects.get(key)
        is_lax = self.weather.lax_store and (operation != "put" or current is None)
        if is_lax or not self.conditional_writes:
            arguments[condition] = current and current.entry.etag
        if job.payload.get("task") == "retention":
            with self.noting_violations():
                self.watch_retention(job, operation, key)
        result = getattr(self.store, operation)(*arguments)
        with self.noting_violations():
            self.check_write(job, operation, key, arguments[0], current is not None)
        return result

    @contextmanager
    def noting_violations(self):
        try:
            yield
        except AssertionError as error:
            self.violation = error  # the indexer would take it for a fault of the store

    def watch_retention(self, job, operation, key):
        if key == DECISIONS:
            hidden = checks.decisions_in(self.store)["pruning"]
            linked = checks.shared_links(self.store)
            job.linked = {each for each in job.linked if each in linked or each[:40] in hidden}
        elif operation == "delete" and key in self.store.objects:
            checks.check_unneeded(self.store, key, job.config, job.linked)

    def check_write(self, job, operation, key, source, was_there):
        action, commit = job.payload.get("action"), key.split("/")[0]
        assert action not in _READ_ONLY, f"{action} wrote {key}"
        assert not job.payload.get("dry_run"), f"a dry run wrote {key}"
        is_derived = key.endswith((".metadata", checks.VARIANTS))
        if checks.UPLOADED.fullmatch(key) or (operation == "delete" and is_derived):
            is_scheduled = job.payload.get("task") == "retention"
            assert operation == "delete", f"the indexer changed {key}"
            assert action == "prune" or is_scheduled, f"the indexer deleted {key}"
            assert commit not in job.payload.get("keep", ()), (
                f"prune deleted {key}, which it was to keep"
            )
            pinned = checks.decisions_in(self.store).get("pinned", ())
            assert commit not in pinned or not was_there, f"{key} is deleted, though it is pinned"
            if is_scheduled and was_there:
                self.hashes.changed.add(commit)
                self.note(key, "expired")
            self.pruned.add(commit)
            if self.uploads.pop(key, None):
                self.note(key, "pruned")
                self.events.append(key)
        elif operation == "copy":
            checks.check_copy_write(key, self.truths[source], job.config)
        elif operation == "put" and checks.PAGE.fullmatch(key):
            checks.check_page_write(self.store, key, job.config, self.truths, self.pruned)
            self.hashes.check(key, self.store.objects[key].body)
            is_blind = self.lost_at and job.started > self.lost_at and "/" in key
            assert not is_blind or checks.decisions_in(self.store)["history"], (
                f"{key} is written without the decisions"
            )
        elif operation == "put" and key.startswith("_state/commits/"):
            self.ledger.note_state(key[15:55], self.store.objects[key].body)

    def check_no_decision_is_lost(self):
        decisions = checks.decisions_in(self.store)
        for payload in self.answered:
            subject = payload.get("commit") or payload.get("versions")
            undone = [p for p in self.asked if p["action"] == "include" and subject in p.values()]
            if payload["action"] == "exclude" and not undone:
                scope = payload.get("channel", "nightly")
                assert subject in set().union(*exclusions(decisions, scope)), payload
