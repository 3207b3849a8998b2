"""Which commit owns each released version, and what of it may be listed yet."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from lambda_indexer.memo import cached
from lambda_indexer.rules.model.decisions import RELEASES, Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits, per_commit
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.placement.completeness import missing_from, waiting_files
from lambda_indexer.rules.placement.labels import is_development, is_snapshot
from lambda_indexer.rules.settings import Config, Gate


class Release(Struct, frozen=True):
    project: str
    version: Version
    commit: str  # its owner
    rivals: tuple[str, ...]  # other commits that built this version
    is_named: bool  # an operator chose the commit
    # Includes files that can no longer be read: they keep their place, but pages omit them.
    files: tuple[Placed, ...] = ()
    waiting: tuple[str, ...] = ()  # why the rest of the owner's files is not listed
    awaits_promotion: bool = False
    clashing: tuple[str, ...] = ()  # the rivals that operators should hear of

    @property
    def is_clash(self) -> bool:
        return bool(self.clashing) and not self.is_named


class Bid(Struct, frozen=True):
    """One commit's claim to own one project's version: its files, and when they came."""

    time: str | None  # of its first upload from a branch that may release; None if it has none now
    files: tuple[Placed, ...]  # the files that such a branch sent
    named_files: tuple[Placed, ...]  # the files to release if an operator names the commit
    versions: frozenset[Version]  # the full ones, to which exclusions apply
    claimants: tuple[Placed, ...]  # what such a branch has ever sent, if deleted or replaced too


def releases(commits: Commits, config: Config, decisions: Decisions) -> list[Release]:
    """Every release among these commits, newest first. Equal versions are one release."""
    return list(_releases(tuple(sorted(commits.items())), config, decisions))


@cached(8)  # one upload asks several times
def _releases(
    pairs: tuple[tuple[str, CommitFacts], ...], config: Config, decisions: Decisions
) -> list[Release]:
    commits = dict(pairs)
    bids: dict[tuple[str, Version], dict[str, Bid]] = defaultdict(dict)
    for commit, facts in commits.items():
        for subject, bid in bids_of(facts, config).items():
            bids[subject][commit] = bid
    decided = {project: decisions.of(project) for project in {project for project, _ in bids}}
    owners = {
        (project, Version(text)): commit
        for project, each in decided.items()
        for text, commit in each.releases.items()
    }
    known = {(version, commit) for (_, version), own in bids.items() for commit in own}
    found = []
    for (project, version), own in bids.items():
        named = owners.get((project, version))
        # A commit that is not known to have had the version may have had it of any project.
        named = named if named in own or (version, named) not in known else None
        if release := _settle(project, version, own, named, config, decided[project]):
            found.append(
                _gated(release, commits.get(release.commit, CommitFacts()), config, decisions)
            )
    return sorted(found, key=lambda release: (release.version, release.project), reverse=True)


@per_commit
def bids_of(facts: CommitFacts, config: Config) -> dict[tuple[str, Version], Bid]:
    """A commit's bid for each version that it has, or once had."""
    files: dict[tuple[str, Version], list[Placed]] = defaultdict(list)
    times: dict[tuple[str, Version], list[str]] = defaultdict(list)
    claimants: dict[tuple[str, Version], list[Placed]] = defaultdict(list)
    gone = tuple(claim.as_file for claim in facts.claims)
    present = classify(facts, config).once_read
    for n, file in enumerate((*present, *classify(CommitFacts(gone), config).placed)):
        if file.is_main and not file.name.public.is_devrelease:
            subject = (file.name.project, file.name.public)
            files[subject] += [file] if n < len(present) else []
            for branch, since in file.facts.branches.items():
                if file.facts.uploaded and _may_release(file, branch, config):
                    times[subject].append(since)
                    claimants[subject].append(file)
    bids = {}
    for subject, own in files.items():
        # Beside the tag's own build, a snapshot would sort higher and win.
        plain = [file for file in own if not is_snapshot(file.name, file.commit, config)]
        claimed = {file.facts.key for file in claimants[subject]}
        passing = tuple(file for file in own if file.facts.key in claimed)
        time = min(times[subject], default=None) if plain else None
        versions = frozenset(file.name.version for file in plain or own)
        bids[subject] = Bid(time, passing, tuple(plain or own), versions, tuple(claimants[subject]))
    return bids


def _may_release(file: Placed, branch: str | None, config: Config) -> bool:
    """Whether this branch's upload of a main file claims its version."""
    is_nightly = is_development(file.name, file.commit, branch, config)
    return not (is_nightly or config.releases.refusal(branch))


def _settle(
    project: str,
    version: Version,
    bids: dict[str, Bid],
    named: str | None,
    config: Config,
    decisions: Decisions,
) -> Release | None:
    def is_excluded(commit: str, full: Version) -> bool:
        return decisions.exclusion(commit, full, RELEASES) is not None

    times = {
        commit: bid.time
        for commit, bid in bids.items()
        if bid.time and not all(is_excluded(commit, full) for full in bid.versions)
    }
    owner = named or min(times, key=lambda commit: (times[commit], commit), default="")
    bid = bids.get(owner)
    offered = () if bid is None else bid.named_files if named else bid.files
    files = tuple(file for file in offered if not is_excluded(owner, file.name.version))
    if not (times or files):
        return None
    version = min((file.name.public for file in files), key=str, default=version)  # as it spells it
    rivals = tuple(sorted(times.keys() - {owner}))
    clashing = tuple(commit for commit in rivals if not _is_routine(bids[commit], config))
    release = Release(project, version, owner, rivals, bool(named), clashing=clashing)
    if not files:
        why = "its owner is excluded, or has no wheel of it that may be released"
        return replace(release, waiting=(why,))
    if config.releases.gates(version) and config.releases.promote == "manual" and not named:
        why = "it waits for the release action to name its commit"
        return replace(release, waiting=(why,), awaits_promotion=True)
    return replace(release, files=files)


def _is_routine(bid: Bid, config: Config) -> bool:
    """Whether it is a monorepo's trunk, which builds every project whether it changed or not."""
    branches = {branch for file in bid.files for branch in file.facts.branches}
    return config.has_siblings and all(b and not config.nightly.refusal(b) for b in branches)


def _gated(release: Release, facts: CommitFacts, config: Config, decisions: Decisions) -> Release:
    """The release without the variants whose builds are not complete."""
    gate = config.releases if config.releases.gates(release.version) else Gate()
    if not (release.files and (gate.architectures or gate.projects or config.wheel_labels)):
        return release
    default, once_read = config.default_variant(release.version), classify(facts, config).once_read
    released: set[Placed] = set()
    for (project, version), bid in bids_of(facts, config).items():
        is_named = version in decisions.of(project).versions_named(release.commit)
        released.update(bid.named_files if is_named else bid.files)
    siblings = [file for file in once_read if file in released or not file.is_main]
    waiting = waiting_files(release.files, siblings, gate, config)
    reasons = {(file.variant, missing) for file, missing in waiting.items()}
    files = [file for file in release.files if file not in waiting]
    if not any(file.is_default for file in files):
        absent = ", ".join(missing_from((), default, siblings, gate))
        if absent and not any(file.is_default for file in waiting):
            reasons.add((default, absent))
        if any(variant == default for variant, _ in reasons):  # pip would take a variant instead
            files = [replace(file, is_pinnable=False) for file in files]
    why = (f"its {variant or 'default'} build waits for {missing}" for variant, missing in reasons)
    return replace(release, files=tuple(files), waiting=tuple(sorted(why)))
