"""Stops a channel's pages from losing builds that its state does not know of yet.

That can happen in a bucket that scripts made, or whose state was lost, until a whole reindex ends.
"""

from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import Version

from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.page_changes import PageChanges
from lambda_indexer.pages.links import PageLink, file_links
from lambda_indexer.pages.plan import FolderPage, Page, ProjectPage
from lambda_indexer.rules.keys import FEEDS, commit_of, folder_of, root_of
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import parse_name
from lambda_indexer.rules.model.names import FileName
from lambda_indexer.storage.store import Entry


def only_forward_pages(
    index: Index,
    changes: PageChanges,
    plan: Sequence[Page],
    decisions: Decisions,
) -> PageChanges:
    """The changes, less all deletes and any put that drops a link without replacing it."""

    def may_write(page: Page) -> bool:
        entry = changes.stored.get(f"{page.folder}index.html")
        if entry is None:
            return True
        if isinstance(page, FolderPage):
            return False
        blob = index.store.get(entry.key)
        links = file_links(entry.key, blob.body) if blob else []
        return all(_is_made_good(link, entry, page, decisions) for link in links)

    folders = set(map(folder_of, changes.puts))
    changed = [page for page in plan if page.folder in folders]
    verdicts = index.scheduler.each(may_write, changed)
    allowed = {page.folder for page, verdict in zip(changed, verdicts, strict=True) if verdict}
    puts = {
        key: page for key, page in changes.puts.items() if folder_of(key) in allowed or key in FEEDS
    }
    return replace(changes, puts=puts, deletes=())


def _is_made_good(old: PageLink, entry: Entry, page: ProjectPage, decisions: Decisions) -> bool:
    """Whether the planned page offers what this link did, or a newer build in its place."""
    name = parse_name(old.filename)
    if old.is_yanked or not isinstance(name, FileName) or name.project != page.project:
        return True
    if decisions.of(name.project).exclusion(
        commit_of(root_of(old.key)) or "", name.version, page.channel.exclusion_scope
    ):
        return True
    if any(link.file.facts.key == old.key for link in page.links):
        return True
    return page.channel.moves_on and all(
        _has_newer(page, each.platform, name.public, entry.modified) for each in name.runs_on
    )


def _has_newer(page: ProjectPage, platform: str, version: Version, written: str) -> bool:
    return any(
        (link.file.name.public, link.file.facts.uploaded) > (version, written)
        for link in page.links
        if link.yanked is None and any(t.platform == platform for t in link.file.name.runs_on)
    )
