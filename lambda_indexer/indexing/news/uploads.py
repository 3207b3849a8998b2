"""The events that a change to a commit's files calls for."""

from collections.abc import Collection, Mapping
from functools import cache

from msgspec.structs import replace

from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.news.notes import NEWS_SECONDS
from lambda_indexer.rules.account.events import Event, Moment, events_between
from lambda_indexer.rules.model.decisions import NO_DECISIONS
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.storage.state.documents import Versioned
from lambda_indexer.storage.state.files import JOB_FILE, CommitState
from lambda_indexer.storage.store import Entry

_BURST_SECONDS = 3600  # an upload so young may have its own event on the way


def upload_events(
    index: Index,
    commit: str,
    before: Versioned[CommitState],
    after: CommitState,
    listing: Mapping[str, Entry],
    event_keys: Collection[str],
) -> list[Event]:
    """`event_keys` are those under this commit."""
    if index.send_events is None or not (changed := set(after.files) - set(before.value.files)):
        return []
    was_indexed = not before.is_intact and f"{commit}/index.html" in listing
    news_since = cache(lambda: JOB_FILE.read(index.store).value.news_since)

    def is_news(file: FileFacts) -> bool:
        """A lost event's upload is news, and what a repair finds again is not."""
        time = file.modified or file.uploaded
        age = seconds_between(time, index.scheduler.now())
        is_fresh = age < _BURST_SECONDS
        if file.key in event_keys or (event_keys and is_fresh):
            return True
        if was_indexed or age >= NEWS_SECONDS:
            return False
        return time >= news_since() if news_since() else is_fresh or bool(event_keys)

    old_news = {file.key for file in changed if not is_news(file)}
    if old_news >= {file.key for file in changed}:
        return []
    known = [file for file in before.value.files if file.key not in old_news]
    known += (file for file in after.files if file.key in old_news)
    earlier = replace(before.value, files=tuple(sorted(known, key=lambda file: file.key)))
    # Only a release can need a decision to be listed. What any other keeps out is dropped later.
    is_release = any(index.channel(name).lists_seals for name in after.channels)
    decisions = index.decisions() if is_release else NO_DECISIONS
    old, new = (Moment(state.facts, decisions) for state in (earlier, after))
    return events_between(commit, old, new, index.config)
