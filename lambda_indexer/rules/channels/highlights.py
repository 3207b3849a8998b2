"""The builds that a front page names: the landing page, or that of a commit, version or branch.

A channel keeps this in its state, which every upload reads. So it names no file: the picker gets
those from the project's page.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.rules.channels.release.owners import Release
from lambda_indexer.rules.channels.rolling.slots import Build, Slot
from lambda_indexer.rules.model.decisions import NO_DECISIONS, Decisions
from lambda_indexer.rules.model.names import RunsOn
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.reinstall import needs_reinstall

RELEASES_SHOWN = 10  # a fixed number keeps the landing page's cost constant


class Offer(Struct, frozen=True, omit_defaults=True):
    """The wheels of one variant and full version."""

    variant: str  # empty for a default that has no name
    version: str
    spelling: str | None = None  # of the version in their file names, where that differs
    is_default: bool = False
    needs_reinstall: bool = False
    # In nightly, the slots that they lead: each platform's `<python>-<abi>` tags.
    leads: dict[str, tuple[str, ...]] = {}


class Highlight(Struct, frozen=True):
    """One commit's build of a project's public version."""

    project: str
    version: str
    commit: str
    uploaded: str  # the time of its first wheel
    offers: tuple[Offer, ...]  # the default's first


def of_slots(leaders: Mapping[Slot, Build], decisions: Decisions) -> list[Highlight]:
    """The builds that lead any slot, newest first."""
    builds: dict[tuple[str, str, str], list[tuple[Placed, RunsOn]]] = defaultdict(list)
    for slot, build in sorted(leaders.items(), key=lambda each: each[1].rank, reverse=True):
        name = (slot.project, str(build.version), build.commit)
        builds[name] += ((file, slot.runs_on) for file in build.files)
    return [_highlight(version, files, decisions) for (_, version, _), files in builds.items()]


def of_files(files: Iterable[Placed]) -> list[Highlight]:
    """Every build among these main wheels, newest first, yanked or not."""
    builds: dict[tuple[str, Version, str], list[tuple[Placed, RunsOn | None]]] = defaultdict(list)
    times: dict[str, str] = {}
    for file in files:
        builds[file.commit, file.name.public, file.name.project].append((file, None))
        times[file.commit] = max(times.get(file.commit, ""), file.facts.time)
    order = sorted(builds, key=lambda name: (times[name[0]], name), reverse=True)
    return [_highlight(str(name[1]), builds[name], NO_DECISIONS) for name in order]


def of_releases(newest_first: Iterable[Release], decisions: Decisions) -> list[Highlight]:
    highlights = (
        _highlight(str(release.version), files, decisions)
        for release in newest_first
        if (files := [(file, None) for file in release.files if file.is_readable])
    )
    return list(islice(highlights, RELEASES_SHOWN))


def _highlight(
    version: str, files: Sequence[tuple[Placed, RunsOn | None]], decisions: Decisions
) -> Highlight:
    """Sum up one build, less what is yanked. Each file comes with any slot that it leads."""
    groups: dict[tuple[bool, str, str], list[tuple[Placed, RunsOn | None]]] = defaultdict(list)
    for file, runs_on in files:
        if decisions.yank_reason(file) is None:
            name = (not file.is_default, file.variant or "", file.name.spelt_version)
            groups[name].append((file, runs_on))
    offers = tuple(_offer(groups[name]) for name in sorted(groups))
    first = files[0][0]
    uploaded = min(file.facts.uploaded for file, _ in files)
    return Highlight(first.name.project, version, first.commit, uploaded, offers)


def _offer(files: Sequence[tuple[Placed, RunsOn | None]]) -> Offer:
    leads: dict[str, set[str]] = defaultdict(set)
    for _, runs_on in files:
        if runs_on:
            leads[runs_on.platform].add(f"{runs_on.python}-{runs_on.abi}")
    file = files[0][0]
    version, spelling = str(file.name.version), file.name.spelt_version
    return Offer(
        variant=file.variant or "",
        version=version,
        spelling=None if spelling == version else spelling,
        is_default=file.is_default,
        needs_reinstall=needs_reinstall(file),
        leads={platform: tuple(sorted(tags)) for platform, tags in sorted(leads.items())},
    )
