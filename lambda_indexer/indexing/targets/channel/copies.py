"""A channel's copies of wheels at fixed URLs, which the config's `copies` turns on."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.errors import ArchivedError, ConflictError, DeniedError
from lambda_indexer.indexing.changes import Change, Delete, keep_if_foreign
from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.invalidation import Invalidate
from lambda_indexer.indexing.page_changes import heads_of
from lambda_indexer.indexing.targets.channel.stored import StoredChannel
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.channels.routing import makers_of_copies
from lambda_indexer.rules.keys import root_of
from lambda_indexer.rules.model.facts import FileFacts, names_among
from lambda_indexer.rules.seals import served_key
from lambda_indexer.storage.state.files import ChannelState, channel_file
from lambda_indexer.storage.store import CACHE_BRIEFLY, SIGNATURE, Head, Headers


class Copy(Struct, frozen=True):
    key: str
    source: FileFacts
    replaced: Head | None

    @property
    def expect(self) -> str | None:
        return self.replaced.entry.etag if self.replaced else None

    def make(self, index: Index) -> bool:
        source, origin = self.source, served_key(self.source)
        headers = Headers("application/octet-stream", metadata={SIGNATURE: source.sha256 or ""})
        try:
            keep_if_foreign(index, self.replaced)
            index.store.copy(origin, source.etag, self.key, self.expect, headers, source.size)
        except (ArchivedError, DeniedError) as error:
            index.observer.warn(f"{self.key} is not copied, until the next sweep: {error}")
            return False
        except ConflictError:
            found = index.store.head(origin)
            if found and found.entry.etag == source.etag:
                raise
            return False  # the source changed, and its own event will bring us back here
        # The indexer's own copy leaves every cache within a minute, and each path costs money.
        if self.replaced and self.replaced.headers.cache_control != CACHE_BRIEFLY:
            Invalidate([self.key]).make(index)
        return True


class ChannelCopies:
    def __init__(self, index: Index, channel: PooledChannel, stray_keys: Iterable[str]) -> None:
        """`stray_keys` may hold copies that no channel's state has recorded."""
        self._index, self._channel = index, channel
        self._suspects, self._deleted = set(stray_keys), set[str]()

    def plan(
        self, stored: StoredChannel, state: ChannelState, planned: Mapping[str, FileFacts]
    ) -> tuple[list[list[Change]], ChannelState]:
        """The copies and then the deletes, and the state that must be saved before them."""
        before = stored.state.value
        recorded = {key for key in before.copies if stored.owns(self._part_of(key))}
        suspects = {key for key in self._suspects if stored.owns(self._part_of(key))}
        unplanned = (recorded | suspects) - planned.keys()
        ceded = self._recorded_elsewhere(unplanned).keys()
        found, denied = heads_of(self._index, {*planned, *unplanned - ceded})
        ours = {key: head for key, head in found.items() if head.is_ours}

        copies = [Copy(key, source, found.get(key)) for key, source in planned.items()]
        due: list[Change] = [c for c in copies if c.key not in denied and self._is_due(c, state)]
        unwanted = [] if state.awaiting_reindex else [key for key in ours if key not in planned]
        self._deleted.update(unwanted)

        # A copy is on record before it is made, and until it is seen to be gone.
        live = {*planned, *ours, *recorded & denied}
        # A stalled worker may yet make one that is forgotten here, so the next pass looks again.
        self._suspects.update(recorded, live)
        if state != before or not live <= recorded or ceded & recorded:
            state = replace(state, copies=before.copies - recorded | live)
        return [due, [Delete(key, ours[key].entry.etag) for key in unwanted]], state

    def other_makers(self) -> list[tuple[str, str]]:
        """Each copy that this channel deleted, paired with a channel that may want that key."""
        deleted, config = sorted(self._deleted), self._index.config
        likely = [(key, makers_of_copies(root_of(key), config)[0]) for key in deleted]
        # Another channel may have taken one on just before it was deleted.
        return [*likely, *self._recorded_elsewhere(deleted).items()]

    def _is_due(self, copy: Copy, state: ChannelState) -> bool:
        there = copy.replaced
        if there is None:
            return True
        # A release that someone else put there is what users already have.
        may_replace = there.is_ours or self._channel.moves_on
        # Until the channel has seen every build, what is there may be newer than all that it knows.
        may_go_back = state.awaiting_reindex and copy.source.uploaded < there.entry.modified
        return (
            may_replace and not may_go_back and there.metadata.get(SIGNATURE) != copy.source.sha256
        )

    def _recorded_elsewhere(self, keys: Iterable[str]) -> dict[str, str]:
        """The copies among these that another channel's state has, each with that channel."""
        index = self._index
        makers = (
            (key, name) for key in keys for name in makers_of_copies(root_of(key), index.config)
        )
        pairs = [(key, name) for key, name in makers if name != self._channel.name]
        others = sorted({name for _, name in pairs})
        states, _ = each_usable(index, lambda name: channel_file(name).read(index.store), others)
        # A channel whose state cannot be read may have any of them.
        return {key: n for key, n in pairs if n not in states or key in states[n].value.copies}

    def _part_of(self, key: str) -> str | None:
        return next((self._channel.part_of(name.project) for name in names_among([key])), None)
