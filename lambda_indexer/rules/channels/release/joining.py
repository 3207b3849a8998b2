"""When a companion joined its release. Of two with one name, stable keeps the first to join.

Its own upload's time is not enough: it may have waited for its main wheel while another release
was listed, and would then change the hash behind that name.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from lambda_indexer.rules.channels.release.owners import bids_of
from lambda_indexer.rules.model.facts import CommitFacts, Commits, per_commit
from lambda_indexer.rules.model.placed import Placed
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

    times = ((file, let_in(file)) for file in listed if not config.is_main(file.name.project))
    return {f: replace(f, waited_until=time) for f, time in times if time > f.facts.uploaded}


def _first_whole(build: Sequence[Placed], siblings: Iterable[Placed], config: Config) -> str:
    """When a project's variant first had a main wheel, and all that the release's gate requires."""
    variant = build[0].variant
    is_gated = any(config.releases.gates(file.name.public) for file in build)
    gate = config.releases if is_gated else Gate()
    needs = [build]
    for name in gate.required_architectures(variant):
        needs.append([f for f in build if any(on.architecture == name for on in f.name.runs_on)])
    wheels = [file for file in siblings if file.variant == variant and file.name.runs_on]
    needs += ([file for file in wheels if file.name.project == name] for name in gate.projects)
    return max(min((file.facts.uploaded for file in need), default="") for need in needs)
