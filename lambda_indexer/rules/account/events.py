"""The events that an index sends, and which of them a change to a commit calls for."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct
from packaging.utils import canonicalize_version

from lambda_indexer.rules.account.commit import account_of, channels_of, listed_alone
from lambda_indexer.rules.account.yanks import Yank
from lambda_indexer.rules.channels.commit import SHORT_COMMIT
from lambda_indexer.rules.channels.routing import channel_named
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts
from lambda_indexer.rules.model.placed import Held, Placed
from lambda_indexer.rules.seals import seal_key
from lambda_indexer.rules.settings import Config
from lambda_indexer.text import printable

LISTED, RELEASED, HELD, YANKED = "build.listed", "release.out", "file.held", "file.yanked"
STALE, STOPPED = "slot.stale", "nightly.stopped"
OWN_PAGES = "commit"  # what `listed_in` says of the commit's own channel
MOST_NAMED = 100  # files or slots in one event, which EventBridge limits in size
_LONGEST_TEXT = 2000
# A chat would take <!here> for a mention, and <url|words> for a link.
_NO_MARKUP = str.maketrans(
    "<>",
    "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
)


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str  # the same in each repeat
    type: str
    text: str
    commit: str
    project: str | None = None
    version: str | None = None
    variant: str | None = None
    default: bool | None = None
    listed_in: str | None = None
    files: tuple[str, ...] = ()  # their paths under the commit
    url: str | None = None
    sha256: str | None = None
    platforms: tuple[str, ...] = ()
    pythons: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    slots: tuple[str, ...] = ()
    reason: str | None = None


def event(type: str, subject: object, text: str, **fields: Any) -> Event:
    """An event whose id follows from its type, its commit and `subject`."""
    id = hashlib.sha256(repr((type, fields["commit"], subject)).encode()).hexdigest()[:32]
    return Event(
        id=id, type=type, text=printable(text[:_LONGEST_TEXT]).translate(_NO_MARKUP), **fields
    )


def release_out(commit: str, project: str, version: str, config: Config) -> Event:
    url = config.url and f"{config.url}/{url_path(version)}/"
    text = f"{project} {version} is out{f': {url}' if url else '.'}"
    fields = {"project": project, "version": version, "listed_in": version, "url": url}
    return event(RELEASED, (project, canonicalize_version(version)), text, commit=commit, **fields)


class Moment(NamedTuple):
    """A commit before or after a change."""

    facts: CommitFacts
    decisions: Decisions


def events_between(
    commit: str, before: Moment, after: Moment, config: Config, time: str = ""
) -> list[Event]:
    """What would be news if the commit had no rival. `time` tells a yank from an earlier one."""
    old, new = (dict(_subjects(commit, *moment, config)) for moment in (before, after))
    events = []
    for subject in (subject for subject in new if subject not in old):
        match new[subject]:
            case Held() as held:
                events.append(_held(commit, subject, held))
            case Yank() as yank:
                events += [_yanked((subject, time), yank)] if _adds_to(yank, old) else []
            case file if subject[0] == RELEASED:
                events.append(release_out(commit, file.name.project, subject[1], config))
            case file:
                events.append(_listed(subject, file, config))
    return events


_Subject = tuple[str, ...]


def _subjects(
    commit: str, facts: CommitFacts, decisions: Decisions, config: Config
) -> Iterator[tuple[_Subject, Placed | Held | Yank]]:
    account = account_of(commit, facts, config, decisions)
    names = channels_of(commit, facts, config, decisions)
    listed = {OWN_PAGES: [file for file in account.listed if file.is_main]}
    for name, files in (listed | listed_alone(names, commit, facts, config, decisions)).items():
        for file in files:
            yield (LISTED, name, file.path, file.sha256 or ""), file
            if name[0].isdigit():
                yield (RELEASED, name, file.name.project), file
    for held in account.held:
        yield (HELD, held.path, held.facts.etag, held.reason), held
    for yank in account.yanks:
        yield (YANKED, yank.reason, *yank.paths), yank


def _adds_to(yank: Yank, old: dict[_Subject, Placed | Held | Yank]) -> bool:
    """False for what is left of an earlier yank after one of its files is unyanked."""
    earlier = (each for each in old.values() if isinstance(each, Yank))
    return not {*yank.paths} <= {p for e in earlier if e.reason == yank.reason for p in e.paths}


def _listed(subject: _Subject, file: Placed, config: Config) -> Event:
    channel, name = subject[1], file.name
    is_sealed = channel != OWN_PAGES and channel_named(channel, config).lists_seals
    key = seal_key(file.facts) if is_sealed else file.facts.key
    place = f"commit {file.commit[:SHORT_COMMIT]}" if channel == OWN_PAGES else channel
    return event(
        LISTED,
        subject,
        f"{name.filename} is listed in {place}.",
        commit=file.commit,
        project=name.project,
        version=str(name.version),
        variant=file.variant,
        default=file.is_default,
        listed_in=channel,
        files=(file.path,),
        url=config.url and f"{config.url}/{url_path(key)}",
        sha256=file.sha256,
        platforms=tuple(sorted({each.platform for each in name.runs_on})),
        pythons=tuple(sorted({f"{each.python}-{each.abi}" for each in name.runs_on})),
        branches=tuple(filter(None, file.facts.branches)),
    )


def _held(commit: str, subject: _Subject, held: Held) -> Event:
    text = f"Commit {commit[:SHORT_COMMIT]}: {held.message}"
    branches = tuple(filter(None, held.facts.branches))
    fields = {"files": (held.path,), "branches": branches, "reason": held.reason}
    return event(HELD, subject, text, commit=commit, **fields)


def _yanked(subject: object, yank: Yank) -> Event:
    fields = {"project": yank.project, "version": str(yank.version), "reason": yank.reason}
    files = tuple(yank.paths[:MOST_NAMED])
    return event(YANKED, subject, yank.text, commit=yank.commit, files=files, **fields)
