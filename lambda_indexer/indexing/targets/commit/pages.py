"""A commit's own pages, which list every file under it."""

from lambda_indexer.indexing.changes import Changes
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.page_changes import diff_pages
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets import Stage, Target
from lambda_indexer.indexing.variants_files import missing_variants_files
from lambda_indexer.pages.plan import Page, plan_commit
from lambda_indexer.pages.render import render
from lambda_indexer.rules.account.commit import account_of
from lambda_indexer.rules.channels.commit import CommitChannel
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts


class CommitPages(Target):
    """A commit's own pages. No `read` is needed: its record's listing includes them."""

    stage = Stage.PAGES

    def __init__(self, index: Index, commit: str) -> None:
        self._index, self.name = index, commit
        self._planned_from: object = None
        self.pages: list[Page] = []  # as last planned
        self.foreign: tuple[str, ...] = ()  # pages that someone else wrote, and that stay

    def plan(self, sources: Sources) -> Changes:
        if self.name not in sources.in_scope:  # its record met a conflict, and is made again
            return Changes()
        inputs = sources.in_scope[self.name].facts, sources.decisions
        if self._planned_from != inputs:
            self._planned_from, self.pages = inputs, self._pages(*inputs)
        pages, listing = self.pages, sources.listings[self.name]
        stored = {key: entry for key, entry in listing.items() if key.startswith(f"{self.name}/")}
        changes = diff_pages(self._index, render(pages), stored)
        self.foreign = changes.foreign
        needed = missing_variants_files(self._index, pages, lambda file: file.key in stored)
        return Changes([*needed, *changes.safeguards()], *changes.waves())

    def _pages(self, facts: CommitFacts, decisions: Decisions) -> list[Page]:
        config = self._index.config
        shown = CommitFacts() if self.name in decisions.hidden_commits else facts
        account = account_of(self.name, shown, config, decisions)
        return plan_commit(CommitChannel(self.name, config), account, decisions)
