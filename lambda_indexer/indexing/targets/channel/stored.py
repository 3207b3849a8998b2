"""Reads a channel's state: one file for the channel, and one for each of its parts."""

from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import state_files
from lambda_indexer.indexing.targets.channel.migration import (
    former_commits,
    former_parts,
)
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE, channel_of_folder
from lambda_indexer.rules.channels.summaries import Summary
from lambda_indexer.rules.layout import BRANCH
from lambda_indexer.rules.model.facts import Commits, merged
from lambda_indexer.storage.scheduling import together
from lambda_indexer.storage.state.documents import Versioned
from lambda_indexer.storage.state.files import (
    CHANNELS,
    MARKS,
    PARTS,
    ChannelState,
    Part,
    channel_file,
    part_file,
)


class StoredChannel(Struct, frozen=True):
    channel: PooledChannel
    state: Versioned[ChannelState]
    parts: Mapping[str, Versioned[Part]]
    has_every_part: bool

    @property
    def commits(self) -> Commits:
        former = self.state.value.former
        if former:
            return former_commits(self.channel, former)
        return merged(part.value.commits for part in self.parts.values())

    @property
    def summaries(self) -> Collection[Summary]:
        return self.state.value.summaries_in_use(self.channel).values()

    def known_to(self, part: str) -> Commits:
        """The commits stored for a part: the fallback if a commit's state cannot be read."""
        former = self.state.value.former
        earlier = former_commits(self.channel, former, part) if former else {}
        return {**earlier, **self.parts[part].value.commits}

    def owns(self, part: str | None) -> bool:
        """Whether this part was read, so that its pages may be written. True for None."""
        return self.has_every_part or part is None or part in self.parts

    @property
    def damage(self) -> list[str]:
        return list(
            filter(None, [self.state.damage, *(part.damage for part in self.parts.values())])
        )


def branch_channels(index: Index) -> set[str]:
    """The names of the branch channels that have pages or marks in the bucket."""
    folders = [*index.store.folders(f"{BRANCH}/"), *index.store.folders(f"{MARKS}{BRANCH}/")]
    names = {folder.removeprefix(MARKS)[:-1] for folder in folders}
    return {name for name in names if channel_of_folder(name)}


def permanent_channels(index: Index) -> set[str]:
    """The names of nightly, stable and every version's channel."""
    names = state_files(index, CHANNELS)
    return {*ON_LANDING_PAGE, *(name for name in names if channel_of_folder(name) == name)}


def read_channel(
    index: Index,
    name: str,
    parts: Collection[str] = (),
    *,
    every_part: bool = True,
) -> StoredChannel:
    """Read a channel's state and these parts; all parts if asked, or if the state is lost."""
    store, channel = index.store, index.channel(name)

    def read(names: Iterable[str]) -> dict[str, Versioned[Part]]:
        pairs = index.scheduler.each(
            lambda part: (part, part_file(channel.state_name, part).read(store)),
            sorted(names),
        )
        return dict(pairs)

    state, stored = together(
        index.scheduler,
        lambda: channel_file(name).read(store),
        lambda: read(parts),
    )
    names, former = set(state.value.summaries), state.value.former
    if former or not state.is_intact:
        names.update(state_files(index, f"{PARTS}{channel.state_name}/"))
        names.update(former_parts(channel, former) if former else ())
    elif not every_part:
        return StoredChannel(channel, state, stored, names <= stored.keys())
    return StoredChannel(channel, state, stored | read(names - stored.keys()), True)
