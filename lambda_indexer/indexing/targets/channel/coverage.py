"""How much of the bucket a channel's state has seen.

In a bucket that scripts made, or whose state was lost, pages list builds that no state knows of.
In a bucket with state format 1, commits have no marks. A whole reindex mends both cases.
"""

from collections.abc import Collection, Iterable

from msgspec import Struct

from lambda_indexer.indexing.targets.channel.stored import StoredChannel
from lambda_indexer.rules.keys import is_copy, is_page
from lambda_indexer.storage.state.files import Part


class Coverage(Struct, frozen=True):
    stored: StoredChannel
    is_whole: bool = False  # a reindex has just offered the channel every commit in the bucket

    @property
    def lacks_marks(self) -> bool:
        """Whether a search must read every commit, since some may have no mark."""
        state = self.stored.state
        is_unknown = state.damage is not None and not self.stored.channel.is_disposable
        return (state.value.lacks_marks or is_unknown) and not self.is_whole

    def part_awaits_reindex(self, name: str, parts_with_pages: Collection[str]) -> bool:
        """Whether the part's pages are older than its state file."""
        stored, before = self.stored, self.stored.parts[name]
        is_late = before.etag is None and name in parts_with_pages and not stored.state.value.former
        is_late = is_late and not stored.channel.is_disposable
        return (before.value.awaiting_reindex or is_late) and not self.is_whole

    def awaits_reindex(self, keys: Iterable[str], parts: Iterable[Part]) -> bool:
        """Whether these stored pages and copies may be of builds that the state has not seen."""
        stored, state, channel = self.stored, self.stored.state, self.stored.channel
        if self.is_whole or channel.is_disposable:
            return False
        has_no_part = not any(part.etag for part in stored.parts.values())
        is_lost = state.etag is None or (state.damage is not None and has_no_part)
        has_copies = channel.moves_on and channel.config.copies
        is_late = is_lost and any(is_page(key) or (has_copies and is_copy(key)) for key in keys)
        return is_late or state.value.awaiting_reindex or any(p.awaiting_reindex for p in parts)
