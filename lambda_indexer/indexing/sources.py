"""What pages are made from: the operators' decisions, and the commits' states."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from lambda_indexer.errors import OBJECT_ERRORS, WheelIndexError
from lambda_indexer.indexing.index import Index
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.storage.scheduling import together
from lambda_indexer.storage.state.files import ChannelState, CommitState, commit_file
from lambda_indexer.storage.store import Entry


@dataclass
class Sources:
    """One pass's sources. They are read only after the pages that they may overwrite."""

    index: Index
    rebuild: Callable[[str], CommitState]  # gives a commit's state when its file is lost or damaged
    skip: Callable[[str, Exception], None]  # called for a commit whose state cannot be used
    in_scope: dict[str, CommitState] = field(default_factory=dict)  # the reconcile's own commits
    listings: Mapping[str, Mapping[str, Entry]] = field(default_factory=dict)  # of those commits
    channels: dict[str, ChannelState] = field(default_factory=dict)  # as this pass has saved them
    failures: Mapping[str, Exception] = field(default_factory=dict)  # so far, by target's name
    known_decisions: Decisions | None = None

    @property
    def decisions(self) -> Decisions:
        """The operators' decisions, which a pass reads once."""
        if self.known_decisions is None:
            self.known_decisions = self.index.decisions_to_publish()
        return self.known_decisions

    def read_ahead(self) -> None:
        """Read the decisions now, so that `load` need not. It is left to report any failure."""
        with suppress(WheelIndexError):
            _ = self.decisions

    def load(self, listings: Mapping[str, Mapping[str, Entry]]) -> None:
        """Read the decisions, and the states of the commits that have these listings."""
        self.listings = listings
        _, self.in_scope = together(
            self.index.scheduler, lambda: self.decisions, lambda: self.states_of(listings)
        )

    def states_of(self, commits: Iterable[str]) -> dict[str, CommitState]:
        """These commits' states. One that cannot be read is left out."""
        wanted = sorted(commits)
        unread = [commit for commit in wanted if commit not in self.in_scope]
        read = dict(zip(unread, self.index.scheduler.each(self._read, unread), strict=True))
        states = ((commit, self.in_scope.get(commit) or read[commit]) for commit in wanted)
        return {commit: state for commit, state in states if state is not None}

    def _read(self, commit: str) -> CommitState | None:
        try:
            stored = commit_file(commit).read(self.index.store)
            return stored.value if stored.is_intact else self.rebuild(commit)
        except OBJECT_ERRORS as error:
            self.skip(commit, error)
            return None
