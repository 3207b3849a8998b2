"""Which wheel variants may stand together in a channel's `auto/`.

An installer takes the highest version before it looks at the hardware. So a version must not be
on offer while a label is missing from it: a GPU machine would take the CPU build.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace
from packaging.version import Version

from lambda_indexer.rules.auto.file import (
    Description,
    DisagreementError,
    description_in,
    union,
)
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.model.names import RunsOn
from lambda_indexer.rules.model.placed import Held, Placed
from lambda_indexer.rules.settings import Config


def by_version(files: Iterable[Placed]) -> Iterable[list[Placed]]:
    """The wheel variants among these, by project and full version."""
    groups: dict[tuple[str, Version], list[Placed]] = defaultdict(list)
    for file in files:
        if file.name.wheel_label:
            groups[file.name.project, file.name.version].append(file)
    return groups.values()


def build_times(mains: Collection[Placed]) -> dict[Placed, str]:
    """The time that ranks each of a commit's main wheels. A version's labels share the latest.

    Else two commits that build one version could each lead in one label.
    """
    latest: dict[tuple[str, Version], str] = {}
    for file in sorted((f for f in mains if f.name.wheel_label), key=lambda f: f.facts.time):
        latest[file.name.project, file.name.public] = file.facts.time
    return {
        f: latest[f.name.project, f.name.public] if f.name.wheel_label else f.facts.time
        for f in mains
    }


def with_other_labels(files: Iterable[Placed], mains: Iterable[Placed]) -> list[Placed]:
    """These files, and those of `mains` that share a time with one in `build_times`."""
    kept = list(files)
    builds = {(f.commit, f.name.project, f.name.public) for f in kept if f.name.wheel_label}
    labelled = (file for file in (mains if builds else ()) if file.name.wheel_label)
    return kept + [f for f in labelled if (f.commit, f.name.project, f.name.public) in builds]


def describe(files: Iterable[Placed]) -> tuple[Description | None, dict[Placed, str]]:
    """Merge one version's descriptions. Also return each file that disagrees, and on what."""
    merged, left_out = None, {}
    for file in files:
        if text := file.facts.description:  # a file that is known only from a page has none
            try:
                merged = union(merged, description_in(text)) if merged else description_in(text)
            except DisagreementError as error:
                left_out[file] = str(error)
    return merged, left_out


def with_disagreements_held(verdicts: Sequence[Placed | Held]) -> list[Placed | Held]:
    """Hold each of a commit's wheel variants that disagrees with those uploaded before it."""
    held: dict[Placed | Held, Held] = {}
    for files in by_version(each for each in verdicts if isinstance(each, Placed)):
        files.sort(key=lambda file: (file.facts.uploaded, file.facts.key))
        for file, subject in describe(files)[1].items():
            why = f"its variant.json and an earlier wheel's of its version disagree on {subject}."
            held[file] = Held(file.facts, f"{why} Build it again, or delete the other.")
    return [held.get(each, each) for each in verdicts] if held else list(verdicts)


def awaiting_labels(files: Iterable[Placed], config: Config) -> dict[Placed, str]:
    """What each of a commit's wheel variants waits for, if anything."""
    waiting: dict[Placed, str] = {}
    versions = list(by_version(files if config.wheel_labels else ()))
    for own in versions:
        built: dict[str, set[RunsOn]] = defaultdict(set)
        for file in own:
            built[file.name.wheel_label].update(file.name.runs_on)
        subject = own[0].name.project, own[0].name.public
        has_twin = sum((v[0].name.project, v[0].name.public) == subject for v in versions) > 1
        aside = " (wheels of another local version do not count)" * has_twin
        for file in own:
            missing = [
                f"{label} for its Python" if built[label] else label
                for label in config.wheel_labels
                if not _covers(built[label], file)
            ]
            if missing:
                waiting[file] = f"the label{'s' * (len(missing) > 1)} {', '.join(missing)}{aside}"
    return waiting


def _covers(built: Collection[RunsOn], file: Placed) -> bool:
    """Whether `built` is not empty, and has the file's Python on each platform that they share.

    A platform that `built` lacks is not waited for: macOS never gets CUDA, for example.
    """
    return bool(built) and all(
        any(map(on.overlaps, built)) or not any(map(on.shares_platform, built))
        for on in file.name.runs_on
    )


def without_waiting(files: Sequence[Placed], config: Config) -> list[Placed]:
    """A channel's files, less those under `auto/` whose labels are not all there.

    Main wheel variants have passed their channel's gate already.
    """
    if not config.wheel_labels:
        return list(files)
    builds: dict[tuple[str, str, Version], list[Placed]] = defaultdict(list)
    for file in files:
        if file.variant == AUTO:
            builds[file.commit, file.name.project, file.name.public].append(file)
    unfit: set[Placed] = set()
    for own in builds.values():
        unfit.update(awaiting_labels((file for file in own if not file.is_main), config))
        if choices := [file for file in own if file.name.wheel_label]:
            ready = {on for file in choices if file not in unfit for on in file.name.runs_on}
            unfit.update(f for f in own if not f.name.wheel_label and not _covers(ready, f))
    return [file for file in files if file not in unfit]


def stand_ins(
    files: Iterable[Placed], withdrawn: Iterable[Placed], config: Config
) -> dict[Placed, str]:
    """The files that a machine would take in place of a withdrawn one, each with that reason."""
    gone: dict[tuple[str, Version], dict[RunsOn, str]] = defaultdict(dict)
    for name in (file.name for file in withdrawn if file.name.wheel_label in config.wheel_labels):
        gone[name.project, name.public] |= dict.fromkeys(name.runs_on, name.wheel_label)
    return {
        file: f"its version's {label} build is withdrawn"
        for file in (files if gone else ())
        for on, label in gone.get((file.name.project, file.name.public), {}).items()
        if file.variant == AUTO and any(map(on.overlaps, file.name.runs_on))
    }


def is_plain_default(file: Placed, config: Config) -> bool:
    """Whether this is a default wheel that `auto/` may list for clients that cannot choose."""
    return config.wheel_variants and file.is_default and bool(file.name.runs_on)


def under_auto(file: Placed) -> Placed:
    return replace(file, variant=AUTO, is_default=False)


def beside_variants(file: Placed, mains: Sequence[Placed], config: Config) -> list[Placed]:
    """The default wheel placed under `auto/`, if its commit's `mains` there call for it."""
    subject = (file.name.project, file.name.public)
    builds = (
        not file.is_main or (each.name.project, each.name.public) == subject for each in mains
    )
    return [under_auto(file)] if is_plain_default(file, config) and any(builds) else []
