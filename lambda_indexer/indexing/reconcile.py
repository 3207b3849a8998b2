"""The write path: runs the targets that are due, in passes, until a pass writes nothing.

A target that wrote, or met a conflict, runs again. That closing pass is needed because a
conditional put cannot tell that a source changed after it was read, nor that a page went from A to
B and back. `targets/` says what a target is, and `graph.py` which follows which.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from lambda_indexer.errors import OBJECT_ERRORS, ConflictError, OutOfTimeError
from lambda_indexer.indexing.changes import Changes, apply
from lambda_indexer.indexing.follow_up import note_skipped
from lambda_indexer.indexing.graph import Graph
from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.indexing.outcome import Reconciled, conclude
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets import Stage, Target
from lambda_indexer.indexing.targets.commit.alone import in_turn, rebuild, record_now
from lambda_indexer.storage.scheduling import check_time, together

T = TypeVar("T", bound=Target)

_MAX_PASSES = 60


def reconcile(index: Index, scope: Scope) -> Reconciled:
    """Bring the scope's pages up to date. Any commit not in `failures` is then correct."""
    graph = Graph(index, scope)
    return conclude(index, scope, graph, _Loop(index, scope, graph).run())


def reconcile_past_bad_objects(index: Index, scope: Scope) -> Reconciled:
    """Reconcile, and raise any failure that is not a bad object. The sweep retries those."""
    done = reconcile(index, scope)
    for name, error in done.skipped.items():
        note_skipped(index, name, error)
    for error in done.failures.values():
        if error not in done.skipped.values():
            raise error
    return done


class _Loop:
    def __init__(self, index: Index, scope: Scope, graph: Graph) -> None:
        self.index, self.scope, self.graph = index, scope, graph
        self.due = graph.first()
        self.failures: dict[str, Exception] = {}
        self.had_conflict = False  # in this pass

    def run(self) -> dict[str, Exception]:
        """Returns the error of each target that could not be made right."""
        setbacks = 0
        for _ in range(_MAX_PASSES):
            if all(target.name in self.failures for target in self.due):
                return self.failures
            self.had_conflict = False
            self.one_pass()
            if self.had_conflict:
                self.index.scheduler.back_off(setbacks)
                setbacks += 1
        names = sorted(target.name for target in self.due)
        return {n: OutOfTimeError(f"{n} kept changing; try again.") for n in names} | self.failures

    def one_pass(self) -> None:
        """Run the due targets by stage: commits' records, then pages, then the landing page."""
        index = self.index
        sources = Sources(
            index, partial(rebuild, index), partial(note_skipped, index), failures=self.failures
        )
        self.record_large_files()
        pages = self.run_records_and_read_pages(sources)
        if pages and self.load(sources, pages):
            self.each(lambda target: self.write(target, target.plan(sources), sources), pages)
        if not self.had_conflict:  # else the landing page would be written again next pass
            landing = self.take(Stage.LANDING)
            self.each(lambda target: self.write(target, target.plan(sources), sources), landing)

    def run_records_and_read_pages(self, sources: Sources) -> list[Target]:
        """Plan and apply the due records. Return the due targets of the next stage, read."""
        before_save: dict[Target, Changes] = {}
        from_save: dict[Target, Changes] = {}

        def plan(record: Target) -> None:
            record.read()
            before_save[record], from_save[record] = record.plan(sources).split_at_save()
            self.due.update(self.graph.after_planning(record, has_changes=bool(from_save[record])))

        records, pages = self.each(plan, self.take(Stage.RECORD)), self.take(Stage.PAGES)
        # Pages must be read before their sources, and saving a commit's state stands for reading
        # it. So a save waits for the pages, while the changes that lead up to it need not.
        records, pages = together(
            self.index.scheduler,
            lambda: self.each(lambda r: apply(self.index, before_save[r]), records, is_urgent=True),
            lambda: self.each(lambda target: target.read(), pages),
        )
        together(
            self.index.scheduler,
            lambda: self.each(
                lambda r: self.write(r, from_save[r], sources), records, is_urgent=True
            ),
            lambda: sources.read_ahead() if pages and any(from_save.values()) else None,
        )
        return pages

    def write(self, target: Target, changes: Changes, sources: Sources) -> None:
        wrote = apply(self.index, changes)
        target.applied(sources)
        self.due.update(list(self.graph.after_applying(target, wrote=wrote)))

    def take(self, stage: Stage) -> list[Target]:
        """Remove and return a stage's due targets, channels first, since users wait on them."""
        taken = {target for target in self.due if target.stage is stage}
        self.due -= taken
        return sorted(taken, key=lambda t: (t.name not in self.graph.channels, t.name))

    def load(self, sources: Sources, readers: list[Target]) -> bool:
        """Read the sources. On an error, record it for every reader and return False."""
        saved = self.graph.saved.items()
        try:
            sources.load({c: record.listing for c, record in saved if c not in self.failures})
        except Exception as error:
            for target in [*readers, *self.take(Stage.LANDING)]:
                self.note_error(target, error)
            return False
        return True

    def record_large_files(self) -> None:
        due = (record for record in self.graph.records.values() if record in self.due)
        for group in in_turn(due, self.scope.event_keys):
            self.each(partial(record_now, self.index), group)

    def each(
        self, step: Callable[[T], object], targets: Iterable[T], *, is_urgent: bool = False
    ) -> list[T]:
        """Run the step on each target that has not failed. Return the ones that succeeded.

        An urgent step saves what has been read, so it runs however late it is, and even if the
        commit's pages have failed.
        """

        def attempt(target: T) -> bool:
            try:
                if not is_urgent:
                    check_time(self.index.scheduler)
                step(target)
            except Exception as error:  # one target's fault must not fail the others
                self.note_error(target, error)
                return False
            return True

        todo = [target for target in targets if is_urgent or target.name not in self.failures]
        ended = self.index.scheduler.each(attempt, todo)
        return [target for target, has_ended in zip(todo, ended, strict=True) if has_ended]

    def note_error(self, target: Target, error: Exception) -> None:
        if isinstance(error, ConflictError):
            self.had_conflict = True
            self.index.observer.count(Metric.CONFLICTS)
            self.due.add(self.graph.to_repeat(target))
        elif isinstance(error, OBJECT_ERRORS) and target.stage is Stage.LANDING:
            note_skipped(self.index, target.name, error)  # no installer reads the landing page
        else:
            self.failures[target.name] = error
