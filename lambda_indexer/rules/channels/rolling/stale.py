"""Stale slots: those that missed a build `stale_days` or more before their project's newest.

No clock is asked, so a quiet weekend changes nothing. Nightly's state has long dropped that missed
build, so each commit leaves a mark `_built/<project>/<time>-<commit>`, which sort newest first.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from msgspec import Struct

from lambda_indexer.rules.account.alerts import Alert, some_of
from lambda_indexer.rules.channels.rolling.ranks import reversed_hex
from lambda_indexer.rules.channels.rolling.slots import Build, Slot
from lambda_indexer.rules.model.facts import CommitFacts
from lambda_indexer.rules.model.times import digits_of_time, seconds_between, stamp, time_of_digits
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.settings import Config

BUILT = "_built/"
BUILT_NAME = re.compile(r"[6-9a-f]{17}-[0-9a-f]{40}([0-9a-f]{24})?")


def built_marks(commit: str, admitted: CommitFacts, config: Config) -> set[str]:
    """A mark for each project of which nightly admits a wheel, at the time of the first."""
    times: dict[str, str] = {}
    for file in (file for file in classify(admitted, config).placed if file.is_main):
        times[file.name.project] = min(times.get(file.name.project, "~"), file.facts.time)
    return {f"{BUILT}{project}/{spell(time)}-{commit}" for project, time in times.items()}


def spell(time: str) -> str:
    return reversed_hex(digits_of_time(time))


def parse_built(name: str) -> tuple[str, str]:
    """The time and the commit in a mark's name."""
    digits, _, commit = name.partition("-")
    return time_of_digits(reversed_hex(digits)), commit


class Laggards(Struct, frozen=True):
    """A project's slots that are stale if they missed a build by the deadline."""

    project: str
    deadline: str
    leaders: Mapping[Slot, Build]  # the builds that they serve

    def alerts(self, missed: str, config: Config) -> Iterator[Alert]:
        """One for each variant and build. `missed` is the newest build's time by the deadline."""
        groups: dict[tuple[str, str], list[Slot]] = defaultdict(list)
        for slot, build in self.leaders.items():
            if build.time < missed:
                groups[slot.variant, build.commit].append(slot)
        for (variant, commit), slots in sorted(groups.items()):
            build, days = self.leaders[slots[0]], config.nightly.stale_days
            machines = (f"{s.runs_on.python}-{s.runs_on.abi}-{s.runs_on.platform}" for s in slots)
            text = (
                f"The {variant or 'default'} nightly of {self.project} is stale for "
                f"{some_of(sorted(set(machines)))}. It is still {build.version} of "
                f"{build.time[:10]}, and has missed {days} or more days of builds."
            )
            names = tuple(slot.name for slot in slots)
            yield Alert("stale", text, commit, self.project, (variant,), names)


def laggards(leaders: Mapping[Slot, Build], config: Config) -> Iterator[Laggards]:
    projects: dict[str, dict[Slot, Build]] = defaultdict(dict)
    for slot, build in leaders.items():
        projects[slot.project][slot] = build
    span = timedelta(config.nightly.stale_days)
    for project, own in projects.items():
        times = [build.time for build in own.values()]
        if seconds_between(min(times), max(times)) > span.total_seconds():
            deadline = stamp(datetime.fromisoformat(max(times)) - span)
            yield Laggards(project, deadline, {s: b for s, b in own.items() if b.time < deadline})
