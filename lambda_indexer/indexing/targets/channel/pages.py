"""A channel's pages, in its own folder and in those of its aliases.

The projects' pages come rendered from `planning.py`. Those of folders, and the feed, are made here.
"""

from msgspec import Struct

from lambda_indexer.errors import ConflictError
from lambda_indexer.indexing.changes import Change
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.page_changes import PageChanges, diff_pages, list_folders
from lambda_indexer.indexing.targets.channel.adoption import only_forward_pages
from lambda_indexer.indexing.targets.channel.aliases import (
    folder_marks,
    recorded_folders,
    taken_over,
    with_folders,
)
from lambda_indexer.indexing.targets.channel.planning import ChannelPlan
from lambda_indexer.indexing.targets.channel.released import released_marks
from lambda_indexer.indexing.targets.channel.stored import StoredChannel
from lambda_indexer.pages.aliases import alias_pages
from lambda_indexer.pages.feed import render_feed
from lambda_indexer.pages.plan import plan_folders
from lambda_indexer.pages.render import render
from lambda_indexer.rules.channels.aliases import aliases_of
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.keys import is_page, root_of
from lambda_indexer.rules.settings import OWN_ADDRESS
from lambda_indexer.storage.state.files import ChannelState
from lambda_indexer.storage.store import Entry


class PagesPlan(Struct, frozen=True):
    changes: PageChanges
    marks: list[Change]  # to be put before the pages change
    state: ChannelState  # with the aliases' folders on record
    withheld: list[str]  # the pages that would change, but must wait for a whole reindex
    has_any: bool


class ChannelPages:
    def __init__(self, index: Index, channel: PooledChannel) -> None:
        self._index, self._channel = index, channel
        self.aliases = aliases_of(channel.name, index.config)
        self._alias_folders = {alias.name for alias in self.aliases} - {OWN_ADDRESS}
        self.listing: dict[str, Entry] = {}

    def read(self) -> None:
        self.listing = list_folders(self._index, {self._channel.name, *self._alias_folders})

    def read_former_aliases(self, stored: StoredChannel) -> None:
        """List the folders that only the channel's state knows of."""
        recorded = recorded_folders(self._index, stored) - self._alias_folders
        self.listing |= list_folders(self._index, recorded)
        self._alias_folders |= recorded

    def parts_with_pages(self) -> set[str]:
        own = (key for key in self.listing if is_page(key) and self._is_in_own_folder(key))
        return set(filter(None, map(self._part_of, own)))

    def plan(self, stored: StoredChannel, state: ChannelState, listed: ChannelPlan) -> PagesPlan:
        """Plan the page changes. `listed` covers the parts that were read; `state` covers all."""
        index, channel = self._index, self._channel
        summaries = state.summaries_in_use(channel)
        folders = plan_folders(channel, list(summaries.values()))
        aliased = list(alias_pages(self.aliases, [*listed.pages, *folders]))
        in_use = {root_of(page.folder) for page in aliased}
        if not in_use <= self._alias_folders:
            self._alias_folders |= in_use
            raise ConflictError("A new alias folder must be listed before its sources are read.")
        gone = taken_over(index, channel.name, self._alias_folders - in_use)

        entries = (e for name, s in summaries.items() for e in listed.entries.get(name, s.entries))
        feed = render_feed(channel, tuple(entries))
        planned = {**listed.documents, **render([*folders, *aliased]), **feed}
        own = {
            key: entry
            for key, entry in self.listing.items()
            if key in planned or (root_of(key) not in gone and stored.owns(self._part_of(key)))
        }
        allowed = due = diff_pages(index, planned, own)
        if stored.has_every_part:
            emptied = (root_of(key) for key in due.deletes if not self._is_in_own_folder(key))
            state = with_folders(state, {*in_use, *emptied}, gone, index.scheduler.now())
        if state.awaiting_reindex:
            pages = [*listed.pages, *folders, *aliased]
            allowed = only_forward_pages(index, due, pages, listed.decisions)

        marks = folder_marks(index, stored, in_use)
        marks += released_marks(index, allowed, planned) if channel.spares_for_good else []
        withheld = sorted({*due.puts, *due.deletes} - {*allowed.puts, *allowed.deletes})
        return PagesPlan(allowed, marks, state, withheld, bool(folders))

    def _is_in_own_folder(self, key: str) -> bool:
        return key.startswith(f"{self._channel.name}/")

    def _part_of(self, page: str) -> str | None:
        """The part that a page belongs to. None for a folder's page, which all parts feed."""
        *_, folder = folders = page.split("/")[:-1]
        is_variants = len(folders) == 2 and self._index.config.is_folder(folder)
        return None if len(folders) == 1 or is_variants else self._channel.part_of(folder)
