"""What operators have decided. No rebuild can derive these from the wheels."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_version
from packaging.version import Version

from lambda_indexer.memo import cached
from lambda_indexer.rules.layout import NIGHTLY
from lambda_indexer.rules.model.names import RunsOn
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.model.times import parse_time
from lambda_indexer.rules.settings import variant_matches

WHOLE_COMMIT = "*"
RELEASES = "releases"
EXCLUSION_SCOPES = (NIGHTLY, RELEASES)

_Text: TypeAlias = Annotated[str, Meta(min_length=1)]
_Scope: TypeAlias = Annotated[str, Meta(pattern="^(nightly|releases)$")]
_NAMES_AN_ABI = re.compile(r"-(?![^\[]*\])")  # a dash that is in no glob's range
_specifier = cached(256)(SpecifierSet)


def release_name(project: str, version: Version) -> str:
    return f"{project}=={canonicalize_version(version)}"


class Retirement(Struct, frozen=True, order=True, omit_defaults=True):
    """Globs for the nightly slots to drop."""

    variant: str
    platform: str
    python: str = "*"

    @property
    def subject(self) -> str:
        """How the history names it."""
        python = "" if self.python == "*" else f", python {self.python}"
        return f"variant {self.variant}, platform {self.platform}{python}"

    @classmethod
    def of_subject(cls, subject: str) -> "Retirement | None":
        found = re.fullmatch(r"variant (\S+), platform ([^\s,]+)(?:, python (\S+))?", subject)
        return cls(found[1], found[2], found[3] or "*") if found else None

    def covers(self, variant: str, wheel_label: str, runs_on: RunsOn) -> bool:
        platforms = (runs_on.platform, runs_on.architecture)
        python = runs_on.python + f"-{runs_on.abi}" * bool(_NAMES_AN_ABI.search(self.python))
        return (
            variant_matches(variant, wheel_label, self.variant)
            and fnmatchcase(python, self.python)
            and any(fnmatchcase(name, self.platform) for name in platforms)
        )


class HistoryEntry(Struct, frozen=True):
    time: str
    action: str
    subject: str
    reason: str

    def repeats(self, other: "HistoryEntry") -> bool:
        return (self.action, self.subject) == (other.action, other.subject)


class Effect(Struct, frozen=True):
    """What a decision did to a version, or to a file's name, in one channel."""

    channel: str
    subject: str
    change: str  # appeared, vanished, changed owner or changed hash
    old_commit: str | None
    new_commit: str | None


class Exclusions(Struct, frozen=True):
    commits: dict[str, _Text] = {}  # -> reason
    versions: dict[str, _Text] = {}  # specifier -> reason

    def __or__(self, other: "Exclusions") -> "Exclusions":
        return Exclusions(self.commits | other.commits, self.versions | other.versions)


class ProjectDecisions(Struct, frozen=True, omit_defaults=True):
    """The decisions about one main project alone."""

    yanked_versions: dict[str, _Text] = {}  # -> reason
    releases: dict[str, _Text] = {}  # version -> commit
    excluded: dict[_Scope, Exclusions] = {}

    def exclusions(self, scope: str | None) -> Exclusions:
        """What is kept out of nightly or of releases. With None, what is kept out of both."""
        if scope:
            return self.excluded.get(scope, Exclusions())
        one, other = map(self.exclusions, EXCLUSION_SCOPES)
        return Exclusions(
            {commit: why for commit, why in one.commits.items() if commit in other.commits},
            {text: why for text, why in one.versions.items() if text in other.versions},
        )


class Decisions(Struct, frozen=True):
    """All operators' decisions. Required fields stop a broken file passing for an empty one."""

    yanked: dict[str, dict[str, _Text]]  # commit -> path within it, or WHOLE_COMMIT -> reason
    excluded_commits: dict[str, _Text]  # -> reason
    excluded_versions: dict[str, _Text]  # specifier -> reason
    releases: dict[str, _Text]  # version -> commit
    retired: tuple[Retirement, ...]
    hidden_commits: dict[str, _Text] = field(name="pruning")  # -> when a prune took it off pages
    # When a prune started -> the commits whose pages it is changing, in case it dies.
    prune_runs: dict[str, tuple[str, ...]] = field(name="prunes")
    history: tuple[HistoryEntry, ...]
    # What is kept out of only nightly, or only releases. The two tables above are for both.
    excluded_from: dict[_Scope, Exclusions] = {}
    pinned: dict[str, _Text] = {}  # commit -> why no prune may take it
    retention_run: str | None = None  # the one of `prune_runs` that the schedule started
    last_effects: tuple[Effect, ...] = ()
    evidence: Literal["none", "put"] | None = None  # see `storage/state/decisions.py`
    by_project: dict[str, ProjectDecisions] = {}
    # Commit -> the keys of its seals that `release --replace` has taken off the pages.
    replaced_seals: dict[str, tuple[str, ...]] = {}
    # A commit, or a `release_name`, that has yanks -> when they last changed.
    yank_times: dict[str, str] = {}

    def __post_init__(self) -> None:
        """Refuse what a person may have mistyped, and no type rules out."""
        for scope in EXCLUSION_SCOPES:
            list(map(_specifier, self.exclusions(scope).versions))
        list(map(Version, self.releases))
        for own in self.by_project.values():
            list(map(Version, (*own.releases, *own.yanked_versions)))
            [_specifier(text) for each in own.excluded.values() for text in each.versions]
        changes = (change.time for change in self.history)
        for time in (*self.prune_runs, *self.yank_times.values(), *changes):
            if parse_time(time) is None:
                raise ValueError(f"{time[:50]!r} is not a time such as 2026-01-01T00:00:00Z")

    @property
    def is_empty(self) -> bool:
        return replace(self, evidence=None) == NO_DECISIONS

    def __hash__(self) -> int:
        return hash((*self.yanked, *self.excluded_commits, *self.excluded_versions))

    def of(self, project: str) -> "Decisions":
        """The decisions as they bear on one project, with its own among the general ones."""
        if (own := self.by_project.get(project)) is None:
            return self
        both, named = own.exclusions(None), set(map(Version, own.releases))
        general = {text: c for text, c in self.releases.items() if Version(text) not in named}
        return replace(
            self,
            excluded_commits=self.excluded_commits | both.commits,
            excluded_versions=self.excluded_versions | both.versions,
            excluded_from={s: self.exclusions(s) | own.exclusions(s) for s in EXCLUSION_SCOPES},
            releases=general | own.releases,
            by_project={project: replace(own, excluded={}, releases={})},
        )

    def concerning(self, scope: str | None, *commits: str) -> "Decisions":
        """Only the decisions that affect these commits' builds, for use as a small cache key."""

        def narrowed(project: str, own: ProjectDecisions) -> ProjectDecisions:
            excluded = own.exclusions(scope)
            ours = Exclusions({c: "" for c in commits if c in excluded.commits}, excluded.versions)
            # A snapshot that an operator has named is yanked with its version.
            named = self.of(project).releases.items() if own.yanked_versions else ()
            releases = {text: commit for text, commit in named if commit in commits}
            return replace(own, releases=releases, excluded=dict.fromkeys(EXCLUSION_SCOPES, ours))

        excluded = self.exclusions(scope)
        return replace(
            NO_DECISIONS,
            yanked={commit: self.yanked[commit] for commit in commits if commit in self.yanked},
            excluded_commits={
                c: "" for c in commits if c in excluded.commits or c in self.hidden_commits
            },
            excluded_versions=excluded.versions,
            retired=self.retired,
            by_project={name: narrowed(name, own) for name, own in self.by_project.items()},
        )

    @property
    def named_commits(self) -> set[str]:
        """The commits that an operator has given a release to."""
        return {commit for _, commit in self._named}

    def versions_named(self, commit: str) -> set[Version]:
        """The releases that an operator has given to this commit."""
        return {Version(text) for text, owner in self._named if owner == commit}

    @property
    def _named(self) -> list[tuple[str, str]]:
        tables = (self.releases, *(own.releases for own in self.by_project.values()))
        return [pair for table in tables for pair in table.items()]

    def yank_reason(self, file: Placed) -> str | None:
        yanks = self.yanked.get(file.commit)
        reason = yanks.get(file.path, yanks.get(WHOLE_COMMIT)) if yanks else None
        return reason or (self._version_yank_reason(file) if self.by_project else None)

    def yank_time(self, file: Placed) -> str:
        """When a yanked file's yank last changed. One from an earlier format has no time."""
        yanks, name = self.yanked.get(file.commit, {}), file.name
        is_by_commit = file.path in yanks or WHOLE_COMMIT in yanks
        subject = file.commit if is_by_commit else release_name(name.project, name.public)
        return self.yank_times.get(subject, "")

    def _version_yank_reason(self, file: Placed) -> str | None:
        """Why the file's release is yanked. A nightly that has the same number is not."""
        name, own = file.name, self.by_project.get(file.name.project)
        reason = own.yanked_versions.get(canonicalize_version(name.public)) if own else None
        if reason is None or file.external:
            return None
        is_named = name.public in self.of(name.project).versions_named(file.commit)
        return reason if file.may_be_released or is_named else None

    def exclusions(self, scope: str | None) -> Exclusions:
        """What is kept out of nightly or of releases. With None, what is kept out of both."""
        own = self.excluded_from.get(scope or "")
        if own is None:
            return Exclusions(self.excluded_commits, self.excluded_versions)
        return Exclusions(
            own.commits | self.excluded_commits, own.versions | self.excluded_versions
        )

    def range_excluding(self, version: Version, scope: str | None) -> str | None:
        ranges = self.exclusions(scope).versions
        return next((t for t in ranges if _specifier(t).contains(version, prereleases=True)), None)

    def excludes_every_build_of(self, version: Version, scope: str | None) -> bool:
        """Whether a range excludes this public version whatever its local version."""
        text = self.range_excluding(version, scope)
        return text is not None and "+" not in text and "===" not in text

    def exclusion(self, commit: str, version: Version, scope: str | None) -> str | None:
        """Why this build is kept out, if it is."""
        excluded = self.exclusions(scope)
        if commit in self.hidden_commits:
            return "its commit is being pruned"
        if commit in excluded.commits:
            return f"its commit is excluded ({excluded.commits[commit]})"
        if text := self.range_excluding(version, scope):
            return f"the versions {text} are excluded ({excluded.versions[text]})"
        return None

    @property
    def unfinished_prunes(self) -> set[str]:
        return set(self.hidden_commits).union(*self.prune_runs.values())


NO_DECISIONS = Decisions({}, {}, {}, {}, (), {}, {}, ())
