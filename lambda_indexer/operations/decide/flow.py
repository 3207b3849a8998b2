"""What every decision goes through: it is stored, logged, and carried to the pages."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from lambda_indexer.indexing.changes import Changes, apply
from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.news.decisions import decision_events
from lambda_indexer.indexing.news.notes import Notes
from lambda_indexer.indexing.reconcile import reconcile_past_bad_objects
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.indexing.targets.channel.stored import (
    permanent_channels,
    read_channel,
)
from lambda_indexer.indexing.targets.commit.alone import read_commit
from lambda_indexer.operations.decide.history import Edit, record
from lambda_indexer.operations.decide.reach import Reach, every_channel
from lambda_indexer.operations.replies import Decided
from lambda_indexer.operations.status import nightly_rows
from lambda_indexer.pages.changes import swapped_companions, version_changes
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.keys import folder_of
from lambda_indexer.rules.layout import NIGHTLY
from lambda_indexer.rules.model.decisions import Decisions, Effect, HistoryEntry
from lambda_indexer.rules.model.facts import Commits
from lambda_indexer.storage.state.files import CommitState

_EFFECTS_STORED = 200


def decide(index: Index, entry: HistoryEntry, edit: Edit, bears_on: Reach) -> Decided:
    """Store a decision, and update the pages even if it is not new: a call may have died."""
    earlier, nightly = index.decisions(), read_channel(index, NIGHTLY)
    scope, effects, notes = bears_on(index), list[Effect](), Notes()
    states, unusable = each_usable(
        index, lambda c: read_commit(index, c, scope.commits[c]).state, scope.commits
    )
    lasting = _lasting_channels(index, scope, states, has_unusable=bool(unusable))

    def with_effects(before: Decisions) -> Decisions:
        after = edit(before)
        if after == before:
            return after
        effects[:] = (each for pair in lasting for each in _effects(*pair, before, after))
        if index.send_events:
            events = decision_events(index, states, (before, after), effects, entry.time)
            apply(index, Changes(note for each in events for note in notes.of(each)))
        # They are stored, so that a call that is made again after a crash can still tell them.
        return replace(after, last_effects=tuple(effects[:_EFFECTS_STORED]))

    stored = record(index, entry, with_effects)
    if not effects and any(entry.repeats(last) for last in stored.history[-1:]):
        effects = list(stored.last_effects)
    # Listed only now, since a channel made meanwhile was published without this decision.
    scope = replace(bears_on(index), notes=notes.own)
    done = reconcile_past_bad_objects(index, scope)
    warnings = [f"{name} is skipped ({error})" for name, error in done.skipped.items()][:3]
    if done.skipped and scope.commits:  # the commit could not say which channels it is in
        reconcile_past_bad_objects(index, every_channel(index))
    if folders := ", ".join(sorted(set(map(folder_of, done.withheld_pages)))[:10]):
        warnings.append(f"{folders} will change only with a whole reindex")
    warnings += [f"{key} is denied, and stays as it is" for key in done.denied_pages[:3]]
    now, decisions = read_channel(index, NIGHTLY), index.decisions()
    channel, commits = nightly.channel, now.commits
    listed = channel.select(nightly.commits, earlier), channel.select(commits, decisions)
    return Decided(
        commit=min(scope.commits, default=None),
        changed=entry in stored.history,
        ok=not warnings,
        warning=f"It is stored, but {', and '.join(warnings)}." if warnings else None,
        wheels=len(done.placed) if scope.commits else None,
        effects=[*effects, *version_changes(channel, *listed)],
        nightly=nightly_rows(index, commits, decisions, now.summaries),
    )


def _lasting_channels(
    index: Index, scope: Scope, states: Mapping[str, CommitState], *, has_unusable: bool
) -> list[tuple[PooledChannel, Commits]]:
    """The scope's release channels. They drop no build, so effects can be worked out ahead.

    Each comes with the commits that it will have once the scope's pending events are handled.
    """
    names = {*scope.channels, *(name for state in states.values() for name in state.channels)}
    names.update(permanent_channels(index) if has_unusable else ())

    def foresee(name: str) -> tuple[PooledChannel, Commits]:
        stored = read_channel(index, name)
        commits = {
            **stored.commits,
            **{c: stored.channel.admit(s.facts) for c, s in states.items()},
        }
        return stored.channel, {commit: facts for commit, facts in commits.items() if facts}

    lasting = [name for name in sorted(names) if not index.channel(name).moves_on]
    return list(each_usable(index, foresee, lasting)[0].values())


def _effects(
    channel: PooledChannel, commits: Commits, before: Decisions, after: Decisions
) -> Iterator[Effect]:
    yield from version_changes(channel, *(channel.select(commits, d) for d in (before, after)))
    for old, new in swapped_companions(channel, (commits, before), (commits, after)):
        yield Effect(channel.name, old.name.filename, "changed hash", old.commit, new.commit)
