"""Finds nightly's stale slots. That costs requests only while a slot is days behind."""

from collections.abc import Mapping

from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import listed_entries
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.channels.recall import MOST_WRONG_MARKS
from lambda_indexer.rules.channels.rolling.channel import RollingChannel
from lambda_indexer.rules.channels.rolling.stale import (
    BUILT,
    BUILT_NAME,
    Laggards,
    built_marks,
    laggards,
    parse_built,
    spell,
)
from lambda_indexer.storage.state.files import MARKS, Part


def stale_alerts(
    index: Index, channel: PooledChannel, parts: Mapping[str, Part], sources: Sources
) -> dict[str, tuple[Alert, ...]]:
    """The alerts of each part."""
    if not isinstance(channel, RollingChannel):
        return {}
    return {
        name: tuple(
            alert
            for behind in laggards(channel.leaders(part.commits, sources.decisions), index.config)
            for alert in behind.alerts(_last_missed(index, channel, behind, sources), index.config)
        )
        for name, part in parts.items()
    }


def _last_missed(index: Index, nightly: RollingChannel, behind: Laggards, sources: Sources) -> str:
    """The time of the project's newest build by the deadline, if one of the slots is older."""
    folder, oldest = f"{BUILT}{behind.project}/", min(b.time for b in behind.leaders.values())
    after = spell(behind.deadline)
    for name in listed_entries(
        index, MARKS + folder, BUILT_NAME.fullmatch, after, MOST_WRONG_MARKS
    ):
        time, commit = parse_built(name)
        if time <= oldest:
            break
        for state in sources.states_of([commit]).values():
            admitted = nightly.admit(state.facts)
            # A mark may outlast its file. And no slot misses a build that an operator took out.
            slots = nightly.leaders({commit: admitted}, sources.decisions) if admitted else {}
            is_served = any(slot.project == behind.project for slot in slots)
            if is_served and folder + name in built_marks(commit, admitted, index.config):
                return time
    return ""
