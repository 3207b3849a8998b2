"""Finds the commit that an operator means by some of its digits."""

from collections.abc import Collection

from msgspec import Struct

from lambda_indexer.errors import RequestError
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import state_files
from lambda_indexer.operations.walk import commits_among
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.storage.state.files import COMMITS

_CANDIDATES_SHOWN = 5


class Found(Struct, frozen=True):
    commit: str
    folder_spellings: Collection[str]

    @property
    def scope(self) -> dict[str, Collection[str]]:
        return {self.commit: self.folder_spellings}


def commits_starting(index: Index, prefix: str) -> dict[str, set[str]]:
    """The commits that start with these lower-case hex digits, with their folders' spellings."""
    store = index.store
    starts = sorted({prefix, prefix.upper(), f"/{prefix}"})
    folders = [folder[:-1] for start in starts for folder in store.folders(start)]
    known = state_files(index, COMMITS, prefix)
    return commits_among([*folders, *known])


def find_commit(index: Index, prefix: str) -> Found:
    commits = commits_starting(index, prefix)
    if commit_of(prefix):
        return Found(prefix, commits.get(prefix, ()))
    if len(commits) == 1:
        return Found(*commits.popitem())
    if not commits:
        raise RequestError(f"commit: no commit in the bucket starts with {prefix}.")
    shown = ", ".join(sorted(commits)[:_CANDIDATES_SHOWN])
    raise RequestError(f"commit: {len(commits)} commits start with {prefix}: {shown}.")
