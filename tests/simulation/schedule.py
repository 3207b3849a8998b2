"""One seeded schedule: users, operators and a few workers on one bucket, until the queue drains."""

import random
from collections import Counter
from contextlib import suppress
from unittest.mock import patch

from lambda_indexer.config import parse_config
from lambda_indexer.errors import RequestError
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.indexing.targets.catalogue import marks as catalogue_marks
from lambda_indexer.operations.dispatch import run_action, run_task
from lambda_indexer.operations.services import Services
from lambda_indexer.operations.tasks import parse_task
from lambda_indexer.rules import catalogue
from lambda_indexer.rules.channels.release import rivals
from tests.simulation.backlog import Backlog, Job
from tests.simulation.ci import Pipeline
from tests.simulation.configs import draw_config
from tests.simulation.ending import Ending
from tests.simulation.excuses import Excuses
from tests.simulation.faults import FaultyStore
from tests.simulation.hashes import HashWatch
from tests.simulation.kernel import Worker
from tests.simulation.ledger import Ledger
from tests.simulation.mishaps import Mishaps
from tests.simulation.news import NewsWatch
from tests.simulation.operators import Operators
from tests.simulation.project import Project
from tests.simulation.prunes import PruneWatch
from tests.simulation.seals import SealWatch
from tests.simulation.weather import draw_weather
from tests.simulation.writes import Writes
from tests.support.memory import MemoryStore
from tests.support.world import Recorder

_STORM_STEPS = 6_000
_MAX_STEPS = 100_000


class Schedule(Pipeline, Operators, Mishaps, Writes, Ending):
    def __init__(self, seed, weather=None, *, conditional_writes=True):
        self.rng = rng = random.Random(seed)
        self.weather = weather or draw_weather(rng)
        self.conditional_writes = conditional_writes
        self.project, self.config = (
            Project(rng, self.weather.habits),
            draw_config(rng, self.weather),
        )
        self.store = MemoryStore(etags_are_md5=not self.weather.opaque_etags)
        self.uploads, self.truths, self.ledger = {}, {}, Ledger()
        self.steps, self.violation = 0, None
        self.backlog, self.timers, self.debts = Backlog(lambda: self.steps), [], []
        self.asked, self.answered = [], []
        self.workers, self.crashed, self.died = self.backlog.jobs, [], []
        self.trace, self.seen, self.tally, self.reached = [], Recorder(), Counter(), set()
        self.hashes, self.prunes = HashWatch(self), PruneWatch(self)
        self.seals, self.news = SealWatch(self), NewsWatch(self)
        self.excuses = Excuses(lambda: self.steps, self._forget)
        self.denied, self.hidden, self.litter_keys, self.foreign = set(), set(), set(), {}
        self.config_changed, self.lost_at, self.may_prune = False, None, True
        self.intrusions = rng.choice([0, 1, 2])  # uploads that are to arrive during a prune

    @property
    def is_stormy(self):
        return self.steps < _STORM_STEPS

    @property
    def is_reindexing(self):
        """Whether a new config has yet to reach every page."""
        return self._has_reindex_work() or any(debt.is_total for debt in self.debts)

    def _has_reindex_work(self):
        names = ("reindex", "reindex-plan", "reindex-part", "sweep")  # a sweep may start one
        return self.config_changed or self.backlog.has(*names)

    def run(self):
        with (
            patch.object(catalogue, "BUILDS_PER_PAGE", self.weather.builds_per_page),
            patch.object(catalogue_marks, "_LISTED_AT_ONCE", self.weather.builds_per_page + 2),
            patch.object(rivals, "RIVALS_KEPT", self.weather.rivals_kept),
        ):
            return self.unfold()

    def unfold(self):
        rng, habits = self.rng, self.weather.habits
        if self.weather.has_foreign_pages:
            self.put_foreign_pages()
        if self.weather.is_adopted:
            self.adopt()
        counts = [5, 7] if {"retention", "prunes"} & {*habits} else [1, 4, 7]
        for _ in range(3 if "busy" in habits else rng.choice(counts)):
            self.upload()
        if "busy" in habits:  # so that a second round takes the place of what was listed
            self.drain([], 1)
            for _ in range(5):
                self.build_again()
        # Or a sweep would only start one.
        if {"waver", "upload_unheard", "retention"} & {*self.weather.actions, *habits}:
            self.backlog.ask({"action": "reindex"})
        self.drain([], 1)
        if "retention" in habits:
            self.store.clock.advance(days=3)
        self.drain(self._draw_actions(), 4)
        self.end()
        self.tally.update(habits)
        return self

    def _draw_actions(self):
        """They are taken from the end."""
        rng, habits = self.rng, self.weather.habits
        actions = [rng.choice(self.weather.actions) for _ in range(rng.randint(3, 11))]
        actions += ["add_label"] * 4 * ("wheel_variants" in habits)
        actions += ["build_again"] * 2 * ("busy" in habits)
        actions += ["schedule_sweep", "operate", "operate", "delete"] * ("retention" in habits)
        actions += ["rebuild_release", "rebuild_release", "replace_release", "lose_record"] * (
            "rebuilds" in habits
        )
        rng.shuffle(actions)
        for habit, prune in (("retention", "schedule_sweep"), ("prunes", "prune")):
            if habit in habits:
                at = rng.randrange(len(actions))
                actions[at:at] = [prune, *rng.choice([[], ["edit"], ["wait", "edit"]])]
        return actions

    def later(self, work):
        self.timers.append((self.steps + self.rng.choice([20, 150, 600]), work))

    def drain(self, actions, most_workers):
        rng, backlog, pace = self.rng, self.backlog, self.rng.choice([0.005, 0.02, 0.1])
        late_writes = backlog.late_writes
        while (
            actions
            or self.workers
            or backlog.has_messages
            or late_writes
            or self.timers
            or self.config_changed
        ):
            self.steps += 1
            assert self.steps < _MAX_STEPS, "the queue does not drain"
            while self.timers and self.timers[-1][0] <= self.steps:
                self.timers.pop()[1]()
            awake = [w for w in self.workers if w.asleep_until <= self.steps]
            # After an edit, a prune does the most harm once the pages follow the new config.
            if actions[-1:] == ["wait"] and not self._has_reindex_work():
                actions.pop()
            is_due = actions and actions[-1] != "wait"
            if is_due and rng.random() < (pace if awake else 0.5):
                getattr(self, actions.pop())()
            elif late_writes and rng.random() < (0.01 if awake else 0.3):
                self.land_late(*late_writes.pop(rng.randrange(len(late_writes)))[1])
            elif (
                backlog.has_messages
                and len(self.workers) < most_workers
                and (not awake or rng.random() < 0.1)
            ):
                self.start_worker()
            elif awake:
                self.step(rng.choice(awake))
            elif self.workers and not is_due:
                min(self.workers, key=lambda w: w.asleep_until).asleep_until = 0
            if self.config_changed and all(j.config is self.config for j in self.workers.values()):
                self.config_changed = False
                backlog.ask({"action": "reindex"})
            if self.violation:
                raise self.violation

    def repair(self, action):
        self.steps = max(self.steps, _STORM_STEPS)
        self.backlog.ask({"action": action})
        self.drain([], 2)

    def _forget(self, excuse):
        self.hashes.forget(excuse)
        self.seals.forget(excuse)

    def review_excuses(self):
        unfinished = [debt.origin for debt in self.debts if debt.origin is not None]
        self.excuses.review(min([self.backlog.oldest_origin(), *unfinished]))

    def note(self, *words):
        self.trace.append(words)
        self.tally[words[-1]] += 1

    # Workers

    def start_worker(self):
        job = Job(self.config, *self.backlog.take(self.rng), self.steps)
        if job.is_prune:
            self.prunes.start(job)
        worker = Worker(f"w{self.steps}", self.store.clock, lambda me: self.work(me, job))
        self.workers[worker] = job
        self.note(worker.name, job.keys or job.payload, "started")

    def work(self, worker, job):
        store, config = FaultyStore(self, worker, job), parse_config(job.config)
        send, small = (
            self.news.send if self.weather.sends_events else None,
            self.weather.small_bytes,
        )
        index = Index(store, config, worker, self.seen, send_events=send, small_bytes=small)
        services = Services(index, work=self.backlog.queue_for(job), may_prune=self.may_prune)
        if job.keys:
            outcome = reconcile(index, Scope.of_events(job.keys))
            job.keys = [key for key in job.keys if key[:40] in outcome.failures]
            for error in outcome.failures.values():
                if job.keys or not job.expects(error):
                    raise error
        elif "task" in job.payload:
            run_task(services, parse_task(job.payload))
        else:
            with suppress(RequestError):
                run_action(services, job.payload)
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
                self.backlog.hand_back(job)
                self.died.append(job)
                if self.is_stormy and self.rng.random() < self.weather.outdate_rate:
                    self.outdate(job)
            self.review_excuses()

    def crash(self, worker):
        self.crashed.append(worker)
        worker.kernel.switch()
