"""Works out what a commit's state must say, from its files and from what it said before."""

import glob
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from lambda_indexer.indexing.follow_up import follow_up_marks
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.targets.commit.cached import next_expired
from lambda_indexer.rules.account.commit import time_of_commit
from lambda_indexer.rules.branches.slot_marks import slot_marks
from lambda_indexer.rules.channels.release.builders import sdist_marks
from lambda_indexer.rules.channels.rolling.stale import built_marks
from lambda_indexer.rules.channels.routing import (
    ON_LANDING_PAGE,
    channel_named,
    channels_entered,
    channels_if_named,
    channels_touched,
)
from lambda_indexer.rules.channels.siblings import pin_marks
from lambda_indexer.rules.files.kinds import is_built
from lambda_indexer.rules.keys import METADATA_SUFFIX, root_of
from lambda_indexer.rules.layout import NIGHTLY
from lambda_indexer.rules.model.facts import CommitFacts, FileFacts, names_among, per_commit
from lambda_indexer.rules.model.history import next_claims
from lambda_indexer.rules.prune.kept import link_marks
from lambda_indexer.rules.prune.retention import retention_marks
from lambda_indexer.rules.settings import Config, is_unmerged
from lambda_indexer.storage.state.documents import Versioned
from lambda_indexer.storage.state.files import CommitState
from lambda_indexer.storage.store import Entry


def next_state(
    index: Index,
    commit: str,
    before: Versioned[CommitState],
    files: tuple[FileFacts, ...],
    listing: Mapping[str, Entry],
    *,
    has_expired: bool,
) -> CommitState:
    """The commit's new state. `has_expired`: a lifecycle rule deleted the missing files."""
    old, config = before.value, index.config
    facts = CommitFacts(files, next_claims(old.claims, old.files, files))

    # A deleted file leaves its .metadata file, which still tells where it was listed.
    keys = set(filter(is_built, (key.removesuffix(METADATA_SUFFIX) for key in listing)))
    channels = old.channels | channels_touched(keys - {file.key for file in files}, config)
    ever = [*files, *(claim.as_file for claim in facts.claims)]
    channels |= channels_entered(ever, config)
    channels |= _named_channels(index, commit, ever, channels)

    marks = _channel_marks(facts, commit, channels, config)
    marks |= slot_marks(commit, marks)
    if NIGHTLY in channels:
        marks |= built_marks(commit, index.channel(NIGHTLY).admit(facts), config)
    marks |= pin_marks(commit, files, channels, config)
    marks |= sdist_marks(commit, files)
    marks |= follow_up_marks(commit, files, listing)
    marks |= retention_marks(commit, files, config)
    marks |= link_marks(commit, files)
    # A prune needs every mark that the commit ever had. If those are lost, assume all possible.
    is_unknown = before.damage or before.format == 1
    had = old.marks | (_marks_if_ungated(facts, commit, config) if is_unknown else set())

    return CommitState(
        files=files,
        claims=facts.claims,
        marks=marks,
        channels=channels.union(ON_LANDING_PAGE if before.damage else ()),
        projects=old.projects | {name.project for name in names_among(keys)},
        folder_spellings=old.folder_spellings | {root_of(file.key) for file in files} - {commit},
        dropped_marks=old.dropped_marks | had - marks,
        catalogue_times=old.catalogue_times.union(filter(None, [time_of_commit(files)])),
        has_lost_files=old.has_lost_files or not set(old.files) <= set(files),
        expired=next_expired(old, files, has_expired=has_expired),
    )


def _named_channels(
    index: Index, commit: str, files: Iterable[FileFacts], entered: frozenset[str]
) -> set[str]:
    """The release channels that the commit enters because the `release` action named it."""
    due = channels_if_named((file.key for file in files), index.config)
    if all(names <= entered for names in due.values()):
        return set()
    return {name for version in index.decisions().versions_named(commit) for name in due[version]}


@per_commit
def _channel_marks(
    facts: CommitFacts, commit: str, channels: frozenset[str], config: Config
) -> frozenset[str]:
    return frozenset(
        f"{channel.state_name}/{mark}"
        for channel in (channel_named(name, config) for name in channels)
        for mark in channel.recall.marks(commit, channel.admit(facts))
    )


def _marks_if_ungated(facts: CommitFacts, commit: str, config: Config) -> frozenset[str]:
    """The marks that nightly would give the commit if every merged branch could enter."""
    merged = {b for file in facts.files for b in file.branches if b and not is_unmerged(b)}
    gate = {"branches": tuple(map(glob.escape, sorted(merged))), "require_branch": False}
    ungated = replace(config, nightly=replace(config.nightly, **gate))
    return _channel_marks(facts, commit, frozenset([NIGHTLY]), ungated)
