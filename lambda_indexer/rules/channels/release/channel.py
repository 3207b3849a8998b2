"""The channels of releases: one for each version, and stable."""

from abc import abstractmethod
from collections.abc import Callable

from packaging.utils import canonicalize_version
from packaging.version import Version

from lambda_indexer.rules.auto.together import without_waiting
from lambda_indexer.rules.channels.highlights import of_releases
from lambda_indexer.rules.channels.kind import Extras, PooledChannel, copies_of
from lambda_indexer.rules.channels.recall import Recall
from lambda_indexer.rules.channels.release.joining import with_join_times
from lambda_indexer.rules.channels.release.owners import Release, bids_of, releases
from lambda_indexer.rules.channels.release.rivals import ONE_PART, Rivals, places
from lambda_indexer.rules.model.decisions import RELEASES, Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.followers import with_followers
from lambda_indexer.rules.placement.labels import is_development, main_name
from lambda_indexer.rules.seals import as_released


class ReleaseChannel(PooledChannel):
    exclusion_scope = RELEASES
    lists_seals = True
    keeps_first_upload = True  # so that a later upload changes no hash

    @abstractmethod
    def takes(self, version: Version) -> bool: ...

    def releases(self, commits: Commits, decisions: Decisions) -> list[Release]:
        return [r for r in releases(commits, self.config, decisions) if self.takes(r.version)]

    def spellings(self, facts: CommitFacts) -> set[str]:
        """The commit's spellings (1.0, 1.0.0) of this channel's versions, past ones included."""
        return {queue.spelling for queue in places(facts, self.config) if self.takes(queue.version)}

    def part_of(self, project: str) -> str:
        return ONE_PART

    def admit(self, facts: CommitFacts, part: str | None = None) -> CommitFacts:
        files = as_released(facts).files if facts.seals else facts.files
        once_read = CommitFacts(tuple(file for file in files if file.was_read), facts.claims)
        return once_read if self.spellings(once_read) else CommitFacts()

    def select(self, commits: Commits, decisions: Decisions) -> list[Placed]:
        mains = (file for release in self.releases(commits, decisions) for file in release.files)
        files = without_waiting(with_followers(mains, commits, self.config), self.config)
        return with_join_times(files, commits, self.config)

    def explainer(
        self, commit: str, facts: CommitFacts, commits: Commits, decisions: Decisions
    ) -> Callable[[Placed], str]:
        own = self.admit(facts)
        found = self.releases({**commits, commit: own}, decisions)
        released = {file.facts.key for release in found for file in release.files}

        def explain(file: Placed) -> str:
            name = file.name
            decided = decisions.of(name.project)
            refusal = decided.exclusion(file.commit, name.version, RELEASES)
            if (bid := bids_of(own, self.config).get((name.project, name.public))) is None:
                return f"not in {self.name}: its sealed copy cannot be listed"
            is_named = name.public in decided.versions_named(commit)
            if file.identity not in {
                f.identity for f in (bid.named_files if is_named else bid.files)
            }:
                gated = self.config.releases.refusal_of_all(file.facts.branches)
                refusal = refusal or gated or "it is a development build"
            if refusal:
                return f"not in {self.name}: {refusal}"
            release = next(each for each in found if each.project == name.project)
            how = "an operator named it" if release.is_named else "it uploaded that version first"
            if release.commit != file.commit and not release.awaits_promotion:
                return f"not in {self.name}: commit {release.commit} owns it, since {how}"
            if file.facts.key not in released:
                return f"not in {self.name}: {'; '.join(release.waiting)}"
            return f"its commit owns {self.name}, since {how}"

        return explain

    @property
    def recall(self) -> Recall:
        return Rivals(self.config, self.takes)


class VersionChannel(ReleaseChannel):
    """One spelling of a release. `1.0` and `1.0.0` share their parts, and list the same files."""

    summary = "The wheels of release {name}."
    spares_for_good = True
    names_builds = True

    @property
    def state_name(self) -> str:
        return canonicalize_version(self.name)

    def takes(self, version: Version) -> bool:
        return version == Version(self.name)

    def twins(self, commits: Commits) -> set[str]:
        """The channels of this version's spellings, which share its part."""
        return {name for facts in commits.values() for name in self.spellings(facts)}

    def releases(self, commits: Commits, decisions: Decisions) -> list[Release]:
        is_spelt = any(self._is_spelt_by(*pair, decisions) for pair in commits.items())
        return super().releases(commits, decisions) if is_spelt else []

    def _is_spelt_by(self, commit: str, facts: CommitFacts, decisions: Decisions) -> bool:
        """Whether a commit has or had a wheel of this spelling that was meant as a release."""
        return any(
            str(name.public) == self.name
            and (
                any(not is_development(name, commit, b, self.config) for b in file.branches)
                or name.public in decisions.versions_named(commit)
            )
            for file in (*facts.files, *(claim.as_file for claim in facts.claims))
            if (name := main_name(file.key, self.config))
        )

    def extras(self, commits: Commits, decisions: Decisions) -> Extras:
        found = self.releases(commits, decisions) if self.config.copies else []
        files = (file for release in found for file in release.files)
        return Extras(copies=copies_of(f for f in files if str(f.name.public) == self.name))


class StableChannel(ReleaseChannel):
    summary = "Every release, without pre-releases."
    has_feed = True

    def takes(self, version: Version) -> bool:
        return not version.is_prerelease

    def extras(self, commits: Commits, decisions: Decisions) -> Extras:
        return Extras(of_releases(self.releases(commits, decisions), decisions))


def own_releases(channel: PooledChannel, commits: Commits, decisions: Decisions) -> list[Release]:
    """The releases whose clashes and waits are reported under this channel's name."""
    found = channel.releases(commits, decisions) if isinstance(channel, VersionChannel) else []
    return [release for release in found if str(release.version) == channel.name]
