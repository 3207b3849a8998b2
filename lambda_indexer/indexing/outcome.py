"""Ends a reconcile: tells operators what it saw, and its caller what became of each commit."""

from collections.abc import Collection, Mapping
from functools import partial

from msgspec import Struct

from lambda_indexer.errors import OBJECT_ERRORS, WheelIndexError
from lambda_indexer.indexing.drift import note_drift
from lambda_indexer.indexing.follow_up import note_skipped
from lambda_indexer.indexing.graph import Graph
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.news.notes import Note
from lambda_indexer.indexing.news.settling import settle
from lambda_indexer.indexing.reporting import report_differing, report_held, report_listed
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE
from lambda_indexer.rules.keys import commit_of, root_of
from lambda_indexer.rules.model.placed import Held, Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.storage.scheduling import retrying

_DRIFT = "the record of the last reindex"


class Reconciled(Struct, frozen=True):
    failures: Mapping[str, Exception]  # by the name of a target, or of a commit that depends on it
    placed: list[Placed]
    held: list[Held]
    bytes_read: int
    withheld_pages: list[str]  # of channels that wait for a whole reindex
    denied_pages: list[str]  # unwanted pages that stay, since access to them is denied
    skipped: Mapping[str, Exception]  # the commits and versions that failed for one bad object
    deferred: Mapping[str, Collection[str]]  # what the deferred channel must be offered
    notes: list[Note]  # of events that must wait for the deferred channel

    def or_raise(self) -> "Reconciled":
        for error in self.failures.values():
            raise error
        return self


def conclude(
    index: Index, scope: Scope, graph: Graph, errors: Mapping[str, Exception]
) -> Reconciled:
    """Log and sum up a reconcile. `errors` has each failed target's error, by name."""
    errors = {**errors, **_note_drift(index)}
    failures = dict(errors)
    for name, error in errors.items():
        # A commit that came in for its seals fails the others only if that can pass by itself.
        is_alone = name in graph.records and isinstance(error, OBJECT_ERRORS)
        for commit in () if is_alone else graph.commits_behind(name):
            failures.setdefault(commit, error)

    facts = {commit: record.state.facts for commit, record in graph.saved.items()}
    verdicts = [classify(each, index.config) for each in facts.values()]
    placed = [file for verdict in verdicts for file in verdict.placed]
    held = [each for verdict in verdicts for each in verdict.held]
    fresh = {key for record in graph.records.values() for key in record.fresh}
    report_held(index, (each for each in held if each.facts.key in fresh))
    report_differing(index, facts.values(), fresh)
    if listed := [f for f in placed if f.facts.key in fresh and f.commit not in failures]:
        report_listed(index, listed, facts, graph.channels.values(), is_live=bool(scope.event_keys))

    # A commit that came in for its seals may be behind any failure.
    notes = [*scope.notes, *(n for record in graph.records.values() for n in record.notes.own)]
    notes = [
        n for n in notes if n.commit not in failures and (n.commit in scope.commits or not errors)
    ]
    if notes and not scope.deferred:
        settle(index, notes, graph.pages_of)

    pages = [channel.pages for channel in graph.channels.values() if channel.pages]
    deferred = graph.commits_behind(graph.channel(scope.deferred).name) if scope.deferred else ()
    return Reconciled(
        failures,
        [file for file in placed if file.commit in scope.commits],
        [each for each in held if commit_of(root_of(each.facts.key)) in scope.commits],
        bytes_read=sum(record.reader.bytes_read for record in graph.records.values()),
        withheld_pages=sorted(key for each in pages for key in each.withheld),
        denied_pages=sorted(key for each in pages for key in each.changes.denied),
        skipped={
            name: error
            for name, error in errors.items()
            if isinstance(error, OBJECT_ERRORS) and name not in ON_LANDING_PAGE
        },
        deferred={c: each.state.projects for c, each in graph.saved.items() if c in deferred},
        notes=notes if scope.deferred else [],
    )


def _note_drift(index: Index) -> dict[str, Exception]:
    try:
        retrying(index.scheduler, partial(note_drift, index))
    except OBJECT_ERRORS as error:
        note_skipped(index, _DRIFT, error)
    except WheelIndexError as error:
        return {_DRIFT: error}
    return {}
