"""The landing page, which is made from the summaries in nightly's and stable's state."""

from lambda_indexer.indexing.changes import Changes
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.page_changes import by_key, diff_pages
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets import Stage, Target
from lambda_indexer.pages.landing import render_landing
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE
from lambda_indexer.storage.state.files import ChannelState, channel_file
from lambda_indexer.storage.store import Entry


class LandingPage(Target):
    """Unlike other targets, this reads its page after its sources, and only if they changed.

    That is safe: no installer reads it, and the closing pass checks its sources again.
    """

    stage = Stage.LANDING
    name = "the landing page"

    def __init__(self, index: Index) -> None:
        self._index = index
        self._planned_from: object = None
        self._made_from: object = None
        self.unusable: list[str] = []  # the channels whose state must be mended first

    def plan(self, sources: Sources) -> Changes:
        index = self._index

        def state_of(name: str) -> ChannelState | None:
            if name in sources.channels:
                return sources.channels[name]
            stored = channel_file(name).read(index.store)
            return None if stored.damage or stored.value.former else stored.value

        found = zip(ON_LANDING_PAGE, index.scheduler.each(state_of, ON_LANDING_PAGE), strict=True)
        states = {name: state for name, state in found if state is not None}
        self.unusable = [name for name in ON_LANDING_PAGE if name not in states]
        # While nightly awaits a reindex it could show old builds. The reindex's end writes this.
        waits = any(s.awaiting_reindex and index.channel(n).moves_on for n, s in states.items())
        if self.unusable or waits or states == self._made_from:
            self._planned_from = self._made_from
            return Changes()
        self._planned_from = states
        summaries = {n: [*s.summaries_in_use(index.channel(n)).values()] for n, s in states.items()}
        changes = diff_pages(index, render_landing(summaries, index.config), stored_landing(index))
        return Changes(changes.safeguards(), *changes.waves())

    def applied(self, sources: Sources) -> None:
        self._made_from = self._planned_from


def stored_landing(index: Index) -> dict[str, Entry]:
    return by_key(entry for entry in index.store.entries("index.") if "/" not in entry.key)
