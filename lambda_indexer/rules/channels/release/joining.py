"""When a companion joined its release. Of two with one name, stable keeps the first to join.

Its own upload's time is not enough: it may have waited for its main wheel while another release
was listed, and would then change the hash behind that name.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from lambda_indexer.rules.auto.together import awaiting_labels
from lambda_indexer.rules.channels.release.owners import bids_of
from lambda_indexer.rules.model.facts import CommitFacts, Commits, per_commit
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.completeness import waiting_files
from lambda_indexer.rules.settings import Config, Gate


def with_join_times(files: Sequence[Placed], commits: Commits, config: Config) -> list[Placed]:
    """A release channel's files, with `waited_until` set in each companion that had to wait."""
    with_companions = {file.commit for file in files if not config.is_main(file.name.project)}
    by_commit: dict[str, list[Placed]] = defaultdict(list)
    for file in files:
        if file.commit in with_companions:
            by_commit[file.commit].append(file)
    dated: dict[Placed, Placed] = {}
    for commit, own in by_commit.items():
        dated |= _dated(commits[commit], tuple(own), config)
    return [dated.get(file, file) for file in files]


@per_commit
def _dated(facts: CommitFacts, listed: tuple[Placed, ...], config: Config) -> dict[Placed, Placed]:
    """Each of a commit's listed companions that waited, and the same with its time."""
    bids = bids_of(facts, config)
    released = {(file.name.project, file.name.public) for file in listed if file.is_main}
    # A main wheel that was replaced or deleted since has let its companions in all the same.
    ever = [*listed, *(file for subject in released for file in bids[subject].claimants)]
    builds: dict[tuple[str | None, str], list[Placed]] = defaultdict(list)
    for file in ever:
        if file.is_main and not file.is_shared:
            builds[file.variant, file.name.project].append(file)
    whole = [(variant, _first_whole(build, ever, config)) for (variant, _), build in builds.items()]
    shared_mains = [file.facts.uploaded for file in ever if file.is_main and file.is_shared]

    def let_in(file: Placed) -> str:
        if file.is_shared and not file.variant:
            return min([*(time for _, time in whole), *shared_mains])
        return min((time for variant, time in whole if variant == file.variant), default="")

    companions = [file for file in listed if not config.is_main(file.name.project)]
    labelled = _label_times(companions, config)
    times = ((file, max(let_in(file), labelled.get(file, ""))) for file in companions)
    return {f: replace(f, waited_until=time) for f, time in times if time > f.facts.uploaded}


def _first_whole(build: Sequence[Placed], siblings: Sequence[Placed], config: Config) -> str:
    """When a project's variant first had a main wheel that passed the release's gate."""
    is_gated = any(config.releases.gates(file.name.public) for file in build)
    gate = config.releases if is_gated else Gate()

    def is_whole(time: str) -> bool:
        mains = _until(time, build)
        return bool(set(mains) - waiting_files(mains, _until(time, siblings), gate, config).keys())

    return _first_time(is_whole, min(file.facts.uploaded for file in build), siblings)


def _label_times(companions: Sequence[Placed], config: Config) -> dict[Placed, str]:
    """When each companion that is a wheel variant had every label beside it."""

    def of_project(project: str) -> list[Placed]:
        return [file for file in companions if file.name.project == project]

    @cache  # each of a project's wheels asks about the same times
    def awaiting(project: str, time: str) -> Container[Placed]:
        return awaiting_labels(_until(time, of_project(project)), config)

    def time_of(file: Placed) -> str:
        project, start = file.name.project, file.facts.uploaded
        return _first_time(lambda at: file not in awaiting(project, at), start, of_project(project))

    return {file: time_of(file) for file in companions if file.name.wheel_label}


def _first_time(holds: Callable[[str], bool], start: str, files: Iterable[Placed]) -> str:
    """The first upload from `start` on after which something held. `start` if these show none."""
    times = {file.facts.uploaded for file in files if file.facts.uploaded >= start}
    return next(filter(holds, sorted(times)), start)


def _until(time: str, files: Iterable[Placed]) -> list[Placed]:
    return [file for file in files if file.facts.uploaded <= time]
