"""Whether a commit's builds are known to be superseded. A prune takes no other.

That no page links to a build is not enough: a mistyped config does that too.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from packaging.version import Version

from lambda_indexer.rules.channels.release.owners import releases
from lambda_indexer.rules.channels.rolling.contest import Contest
from lambda_indexer.rules.channels.rolling.ranks import parse_rank_name
from lambda_indexer.rules.channels.rolling.slots import Slot, leader
from lambda_indexer.rules.channels.rolling.timeline import TIMELINE
from lambda_indexer.rules.layout import NIGHTLY
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits, FileFacts, names_among
from lambda_indexer.rules.model.names import FileName
from lambda_indexer.rules.placement.labels import is_development, main_name, main_names
from lambda_indexer.rules.settings import Config, is_unmerged

_TRUNKS = {"main", "master", "trunk", "develop"}


class NightlyBuild(NamedTuple):
    """A build that nightly has admitted, in its slot under the config of that time."""

    slot: Slot
    version: Version
    time: str
    commit: str


def may_be_a_release(
    commit: str,
    facts: CommitFacts,
    versions: Mapping[str, Commits],
    config: Config,
    decisions: Decisions,
) -> bool:
    """Whether a commit has a release wheel that no earlier owner beats, or no main wheel.

    `versions` has what each version's channel remembers.
    """

    def is_superseded(file: FileFacts, name: FileName) -> bool:
        if all(is_unmerged(b) or is_development(name, commit, b, config) for b in file.branches):
            return True
        commits = versions.get(str(name.public), {})
        return any(
            (release.project, release.version) == (name.project, name.public)
            and any(f.is_readable and not decisions.yank_reason(f) for f in release.files)
            and _first_upload(commits[release.commit], name) < _first_upload(facts, name)
            for release in releases(commits, config, decisions)
            if release.commit != commit
        )

    mains = [(file, name) for file in facts.files if (name := main_name(file.key, config))]
    return not (mains and all(is_superseded(*each) for each in mains))


def nightly_builds(marks: Iterable[str], files: Sequence[FileFacts]) -> Iterator[NightlyBuild]:
    """The builds of a commit that have ever had a mark in nightly's lanes."""
    times = {
        (name.project, name.version, runs_on, name.wheel_label): file.time
        for file in sorted(files, key=lambda file: file.time)  # a build is as new as its last file
        for name in names_among([file.key])
        for runs_on in name.runs_on
    }
    for channel, *_, lane, mark in (each.split("/") for each in marks if each.count("/") == 3):
        if channel == NIGHTLY and not lane.startswith(TIMELINE):
            slot, (version, commit) = Slot.named(lane), parse_rank_name(mark)
            if time := times.get((slot.project, version, slot.runs_on, slot.wheel_label)):
                yield NightlyBuild(slot, Version(version.public), time, commit)


def is_overtaken(build: NightlyBuild, nightly: Contest, listed: Container[str]) -> bool:
    """Whether a build's slot is retired, or a newer build of a `listed` commit serves or covers it.

    A build that leads in the state may never reach a page: it may be deleted already.
    """
    slots = [build.slot]
    if not build.slot.variant:  # the default may have been given a name since
        named = (s for s, all_ in nightly.current.items() if all_[0].files[0].is_default)
        slots += (slot for slot in named if replace(slot, variant="") == build.slot)
    served = [*filter(None, (leader(nightly.running.get(slot, ())) for slot in slots))]
    # What covers a slot is newer than its first build, but after a step back not than every one.
    served += (each for slot in slots for each in nightly.covered.get(slot, ()))
    return any(slot.is_retired(nightly.decisions) for slot in slots) or any(
        each.time > build.time or (each.version, each.time, each.commit) > build[1:]
        for each in served
        if each.commit in listed
    )


def has_no_nightly(files: Sequence[FileFacts], nightly: Contest, config: Config) -> bool:
    """Whether these files are a trunk's build of a project that nightly has nothing of.

    `nightly.branches` then most likely names the wrong branch, and no build replaces this one.
    """
    of_trunks = (file.key for file in files if not _TRUNKS.isdisjoint(file.branches))
    projects = {name.project for name in main_names(of_trunks, config)}
    is_kept_out = all(config.nightly.refusal_of_all(file.branches) for file in files)
    return is_kept_out and not projects <= {slot.project for slot in nightly.entered}


def _first_upload(facts: CommitFacts, name: FileName) -> str:
    """When a commit first sent this project's version."""
    files = (*facts.files, *(claim.as_file for claim in facts.claims if claim.time))
    return min(
        file.uploaded
        for file in files
        for each in names_among([file.key])
        if (each.project, each.public) == (name.project, name.public)
    )
