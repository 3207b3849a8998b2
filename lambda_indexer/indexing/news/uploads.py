"""The events that a change to a commit's files calls for."""

from collections.abc import Mapping

from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.news.notes import NEWS_SECONDS
from lambda_indexer.rules.account.events import Event, Moment, events_between
from lambda_indexer.rules.model.decisions import NO_DECISIONS
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.storage.state.documents import Versioned
from lambda_indexer.storage.state.files import JOB_FILE, CommitState
from lambda_indexer.storage.store import Entry


def upload_events(
    index: Index,
    commit: str,
    before: Versioned[CommitState],
    after: CommitState,
    listing: Mapping[str, Entry],
    *,
    has_event: bool,
) -> list[Event]:
    changed = set(after.files) - set(before.value.files)
    if index.send_events is None or not changed:
        return []
    if not has_event:  # a lost event's upload is news, and what a repair finds again is not
        was_indexed = not before.is_intact and f"{commit}/index.html" in listing
        if was_indexed or not _is_recent(index, max(f.modified or f.uploaded for f in changed)):
            return []
    # Only a release can need a decision to be listed. What any other keeps out is dropped later.
    is_release = any(index.channel(name).lists_seals for name in after.channels)
    decisions = index.decisions() if is_release else NO_DECISIONS
    old, new = (Moment(state.facts, decisions) for state in (before.value, after))
    return events_between(commit, old, new, index.config)


def _is_recent(index: Index, time: str) -> bool:
    is_recent = seconds_between(time, index.scheduler.now()) < NEWS_SECONDS
    return is_recent and time >= JOB_FILE.read(index.store).value.news_since
