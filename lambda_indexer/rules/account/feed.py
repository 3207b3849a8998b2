"""What a channel's feed tells of each build."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.rules.account.yanks import Yank
from lambda_indexer.rules.model.placed import Placed


class FeedEntry(Struct, frozen=True, array_like=True):
    """One commit's build of a project's public version. A channel's state may hold many."""

    project: str
    version: str
    commit: str
    first: str  # the time of its first upload
    last: str  # that of its last upload or yank
    variants: tuple[str, ...]
    yanks: tuple[str, ...]  # a sentence for each


def feed_entries(files: Iterable[Placed], yanks: Iterable[Yank]) -> tuple[FeedEntry, ...]:
    """An entry for each build among the main wheels, the highest version first."""
    builds: dict[tuple[Version, str, str], list[Placed]] = defaultdict(list)
    for file in (file for file in files if file.is_main and file.is_readable):
        builds[file.name.public, file.name.project, file.commit].append(file)
    told: dict[tuple[Version, str, str], list[Yank]] = defaultdict(list)
    for yank in yanks:
        told[yank.version, yank.project, yank.commit].append(yank)

    def entry(version: Version, project: str, commit: str) -> FeedEntry:
        own = builds[version, project, commit]
        times = [file.facts.uploaded for file in own]
        variants = tuple(sorted({file.variant or "default" for file in own}))
        own_yanks = told.get((version, project, commit), [])
        texts = tuple(yank.text for yank in own_yanks)
        last = max([*times, *(yank.time for yank in own_yanks)])
        return FeedEntry(project, str(version), commit, min(times), last, variants, texts)

    order = sorted(
        builds, key=lambda b: (b[0], max(f.facts.time for f in builds[b]), b), reverse=True
    )
    return tuple(entry(*build) for build in order)
