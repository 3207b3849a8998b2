"""The yanks among some files, each with the sentence that tells of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.rules.account.alerts import Alert, some_of
from lambda_indexer.rules.layout import AUTO
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.placed import Placed

# For each project. A channel's state holds them, and each file's own row tells of the rest.
_MOST_ALERTS = 10


class Yank(Struct, frozen=True):
    """One commit's files of one version that are yanked for one reason."""

    project: str
    version: Version
    commit: str
    reason: str
    is_whole: bool  # the commit or the release is yanked, and not only these files
    files: tuple[Placed, ...]
    time: str  # empty if it is not known

    @property
    def paths(self) -> list[str]:
        return sorted({file.path for file in self.files})

    @property
    def text(self) -> str:
        if self.is_whole:
            return f"Every file of {self.project} {self.version} is yanked: {self.reason}"
        verb = "is" if len(self.paths) == 1 else "are"
        return f"{some_of(self.paths)} {verb} yanked: {self.reason}"

    @property
    def alert(self) -> Alert:
        variants = {file.variant or "" for file in self.files}
        variants.update(AUTO for file in self.files if file.is_default)  # which lists it too
        is_shared = any(file.is_shared for file in self.files)
        own = None if is_shared else tuple(sorted(variants))
        return Alert("yanked", self.text, self.commit, self.project, own)


def yanks_among(files: Iterable[Placed], decisions: Decisions) -> list[Yank]:
    """The highest version first."""
    groups: dict[tuple[Version, str, str, str, bool], list[Placed]] = defaultdict(list)
    for file in files if decisions.yanked or decisions.by_project else ():
        if file.is_readable and (reason := decisions.yank_reason(file)) is not None:
            is_whole = file.path not in decisions.yanked.get(file.commit, ())
            groups[file.name.public, file.name.project, file.commit, reason, is_whole].append(file)
    return [
        Yank(
            project,
            version,
            commit,
            reason,
            is_whole,
            tuple(own),
            max(map(decisions.yank_time, own)),
        )
        for (version, project, commit, reason, is_whole), own in sorted(
            groups.items(), reverse=True
        )
    ]


def newest_alerts(yanks: Iterable[Yank]) -> list[Alert]:
    alerts, counts = [], Counter[str]()
    for yank in yanks:
        counts[yank.project] += 1
        alerts += [yank.alert] if counts[yank.project] <= _MOST_ALERTS else []
    return alerts
