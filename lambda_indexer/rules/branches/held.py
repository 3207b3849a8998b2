"""A branch's newest push that has held files, of which its page tells.

The channel admits a held file with its reason as its problem, so that nothing can list it.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.branches.names import branch_channel
from lambda_indexer.rules.channels.commit import SHORT_COMMIT
from lambda_indexer.rules.channels.rolling.ranks import reversed_hex
from lambda_indexer.rules.model.facts import CommitFacts, Commits, FileFacts
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.model.times import digits_of_time
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.settings import Config

HELD_LANE = "~held"


def first_held(channel: str, facts: CommitFacts, config: Config) -> list[FileFacts]:
    """The commit's first held file from a branch of this channel, if any. One tells enough."""
    for held in classify(facts, config).held:
        file = held.facts
        if not held.external and any(branch_channel(b, config) == channel for b in file.branches):
            return [replace(file, problem=held.reason, metadata_sha256=None, links=())]
    return []


def held_mark(commit: str, admitted: CommitFacts) -> str | None:
    """The name of the commit's mark in the lane of held pushes, which sort newest first."""
    file = _held(admitted)
    return f"{reversed_hex(digits_of_time(file.time))}~{commit}" if file else None


def newest_held(commits: Commits) -> str | None:
    marks = filter(None, (held_mark(commit, facts) for commit, facts in commits.items()))
    return next((mark.rpartition("~")[2] for mark in sorted(marks)), None)


def held_alerts(commits: Commits, listed: Iterable[Placed]) -> list[Alert]:
    """An alert if no other commit that is listed is newer than the newest held one."""
    commit = newest_held(commits)
    if commit is None or (file := _held(commits[commit])) is None:
        return []
    if any(each.facts.time > file.time for each in listed if each.commit != commit):
        return []
    text = f"{file.filename} of the newest push, {commit[:SHORT_COMMIT]}, is held: {file.problem}"
    return [Alert("held", text, commit)]


def _held(admitted: CommitFacts) -> FileFacts | None:
    return next((file for file in admitted.files if file.problem), None)
