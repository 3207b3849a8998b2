"""Updates one part (state file) of a channel with changed commits.

A part keeps only its best builds. When one goes, a search (or refill) finds the next in the marks.
A search takes two writes. The first says that one is due, and the marks are listed only after it.
So a worker that puts a mark meanwhile either is seen by the search, or sees that it is due.
"""

import hashlib
from collections.abc import Mapping, Sequence

from msgspec import Struct, json
from msgspec.structs import replace

from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.indexing.marks import StoredLane, commit_states
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets.channel.coverage import Coverage
from lambda_indexer.indexing.targets.channel.migration import may_lack_builds
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.storage.scheduling import batches, check_time
from lambda_indexer.storage.state.files import MARKS, CommitState, Part

_COMMITS_AT_ONCE = 100


class PartUpdate(Struct, frozen=True):
    index: Index
    channel: PooledChannel
    name: str
    sources: Sources

    def next_part(self, coverage: Coverage, states: Mapping[str, CommitState]) -> Part:
        """The part, updated with these commits. Its `basis` is None if a search is now due."""
        stored = coverage.stored
        before, former = stored.parts[self.name], stored.state.value.former
        part, admitted = before.value, self.admit(states)
        commits = {**stored.known_to(self.name), **admitted}
        if before.is_intact and part.is_search_due:
            return self.refilled(replace(part, commits=commits), coverage)
        if before.etag is not None:
            is_unsure = self._may_need_more(part, admitted)
        else:
            arguments = (self.name, commits, self.sources.decisions)
            is_unsure = former is not None and may_lack_builds(self.channel, former, *arguments)
        if before.is_intact and commits == part.commits and not (is_unsure or coverage.is_whole):
            return part
        kept = self.remember(commits)
        if is_unsure or (coverage.is_whole and kept != self.search(kept)):
            return replace(part, commits={c: f for c, f in commits.items() if f}, basis=None)
        return self._settled(part, kept)

    def refilled(self, part: Part, coverage: Coverage) -> Part:
        """Run the search that is due, and return the resulting part."""
        self.index.observer.info(f"Refilling {self.channel.name}.", part=self.name)
        self.index.observer.count(Metric.REFILLS)
        kept = self.search(part.commits, lacks_marks=coverage.lacks_marks)
        return self._settled(part, kept)

    def admit(self, states: Mapping[str, CommitState]) -> dict[str, CommitFacts]:
        return {commit: self.channel.admit(s.facts, self.name) for commit, s in states.items()}

    def remember(self, commits: Commits) -> dict[str, CommitFacts]:
        present = {commit: facts for commit, facts in commits.items() if facts}
        return dict(self.channel.recall.remember(present, self.sources.decisions))

    def search(self, known: Commits, *, lacks_marks: bool = False) -> dict[str, CommitFacts]:
        """Re-read the known commits, find others by their marks, and return those to keep."""
        index, found = self.index, dict[str, CommitFacts]()

        def read(commits: Sequence[str]) -> Commits:
            check_time(index.scheduler)
            unread = set(commits) - found.keys()
            # A commit whose state cannot be read stays as it was known.
            found.update({commit: known.get(commit, CommitFacts()) for commit in unread})
            found.update(self.admit(self.sources.states_of(unread)))
            return {commit: found[commit] for commit in commits}

        read(list(known))
        if lacks_marks:
            for some in batches(commit_states(index), _COMMITS_AT_ONCE):
                read(some)
                found = self.remember(found)
        else:
            folders = index.store.folders(f"{MARKS}{self.channel.state_name}/{self.name}/")
            lanes = index.scheduler.each(
                lambda f: StoredLane(index, f, self.channel.recall.is_mark), folders
            )
            self.channel.recall.search(
                [lane for lane in lanes if not lane.is_empty], read, self.sources.decisions
            )
        return self.remember(found)

    def _may_need_more(self, part: Part, admitted: Commits) -> bool:
        """Whether a build that the part dropped earlier may belong in it now."""
        decisions = self.sources.decisions
        if part.basis != self._basis(part.commits) or not {*part.retired} <= {*decisions.retired}:
            return True
        return self.channel.recall.loses(part.commits, admitted, decisions)

    def _settled(self, part: Part, kept: dict[str, CommitFacts]) -> Part:
        """The part with these commits, and the basis and retirements that chose them."""
        retired = self.sources.decisions.retired if self.channel.moves_on else ()
        return replace(part, commits=kept, basis=self._basis(kept), retired=retired)

    def _basis(self, commits: Commits) -> str:
        basis = self.channel.recall.basis(commits, self.sources.decisions)
        return hashlib.sha256(json.encode(basis, enc_hook=str, order="sorted")).hexdigest()[:16]
