"""When a companion joined its release. Of two with one name, stable keeps the first to join.

Its own upload's time is not enough: it may have waited for its main wheel while another release
was listed, and would then change the hash behind that name.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from lambda_indexer.memo import memoized
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.settings import Config, Gate


def with_join_times(files: Sequence[Placed], config: Config) -> list[Placed]:
    """A release channel's files, with `waited_until` set in each companion that had to wait."""
    with_companions = {file.commit for file in files if not config.is_main(file.name.project)}
    by_commit: dict[str, list[Placed]] = defaultdict(list)
    for file in files:
        if file.commit in with_companions:
            by_commit[file.commit].append(file)
    dated = {old: new for own in by_commit.values() for old, new in _dated(tuple(own), config)}
    return [dated.get(file, file) for file in files]


@memoized(30_000, lambda own, _: len(own))
def _dated(own: tuple[Placed, ...], config: Config) -> list[tuple[Placed, Placed]]:
    """Each of one commit's companions that waited, as it is given and with its time."""
    variants = {file.variant for file in own if file.is_main and not file.is_shared}
    whole = {variant: _first_whole(own, variant, config) for variant in variants}
    shared_mains = (file.facts.uploaded for file in own if file.is_main and file.is_shared)
    first = min([*whole.values(), *shared_mains], default="")
    times = (
        (file, first if file.is_shared and not file.variant else whole.get(file.variant, ""))
        for file in own
        if not config.is_main(file.name.project)
    )
    return [(f, replace(f, waited_until=time)) for f, time in times if time > f.facts.uploaded]


def _first_whole(own: Iterable[Placed], variant: str | None, config: Config) -> str:
    """When a variant first had a main wheel, and all that the release's gate requires."""
    wheels = [file for file in own if file.variant == variant and file.name.runs_on]
    mains = [file for file in wheels if file.is_main and not file.is_shared]
    is_gated = any(config.releases.gates(file.name.public) for file in mains)
    gate = config.releases if is_gated else Gate()
    needs = [mains]
    for name in gate.required_architectures(variant):
        needs.append([f for f in mains if any(on.architecture == name for on in f.name.runs_on)])
    needs += ([file for file in wheels if file.name.project == name] for name in gate.projects)
    return max(min((file.facts.uploaded for file in need), default="") for need in needs)
