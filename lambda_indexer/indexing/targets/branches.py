"""The page that lists every branch's channel. It is made from the listing of their folders."""

from contextlib import suppress

from lambda_indexer.errors import ArchivedError
from lambda_indexer.indexing.changes import Changes
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.page_changes import by_key, diff_pages
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets import Stage, Target
from lambda_indexer.pages.branches import BRANCHES_PAGE, branches_on, render_branches
from lambda_indexer.rules.channels.routing import channel_of_folder
from lambda_indexer.rules.layout import BRANCH


class BranchesPage(Target):
    stage = Stage.LANDING
    name = "the page of branches"

    def __init__(self, index: Index, *, checks_all: bool) -> None:
        """Unless it `checks_all`, the folders are listed only if `seen` disagrees with the page."""
        self._index, self._checks_all = index, checks_all
        self.seen: dict[str, bool] = {}  # the channels just planned -> whether they have pages
        self._agreed: dict[str, bool] = {}

    def plan(self, sources: Sources) -> Changes:
        index, store = self._index, self._index.store
        if not self._checks_all and (self.seen == self._agreed or self._agrees()):
            self._agreed = dict(self.seen)
            return Changes()
        self._checks_all = True  # in the closing pass too
        # A branch may be called index.html.
        stored = by_key(e for e in store.entries(BRANCHES_PAGE, "", 1) if e.key == BRANCHES_PAGE)
        channels = filter(channel_of_folder, (each[:-1] for each in store.folders(f"{BRANCH}/")))
        changes = diff_pages(index, render_branches(list(channels), index.config), stored)
        return Changes(changes.safeguards(), *changes.waves())

    def _agrees(self) -> bool:
        with suppress(ArchivedError):
            page = self._index.store.get(BRANCHES_PAGE)
            listed = branches_on(page.body) if page else set()
            return all((name in listed) == has_pages for name, has_pages in self.seen.items())
        return False
