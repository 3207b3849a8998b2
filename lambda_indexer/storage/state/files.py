"""Every file under `_state/`: its key and its schema."""

from msgspec import Struct, json
from msgspec.structs import replace

from lambda_indexer.errors import ArchivedError
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.channels.summaries import Summary
from lambda_indexer.rules.layout import STATE
from lambda_indexer.rules.model.decisions import Retirement
from lambda_indexer.rules.model.facts import Claim, CommitFacts, FileFacts, names_among
from lambda_indexer.storage.state.documents import StateFile, Versioned
from lambda_indexer.storage.state.format_1 import FormerChannel, FormerCommit
from lambda_indexer.storage.store import Store

COMMITS = f"{STATE}commits/"
CHANNELS = f"{STATE}channels/"
PARTS = f"{STATE}parts/"
MARKS = f"{STATE}marks/"
CATALOGUE_MARKS = f"{MARKS}_builds/"
EMPTIED = f"{STATE}emptied/"


class CommitState(Struct, frozen=True, omit_defaults=True):
    """One commit's uploads, and the channels and marks that they have led to."""

    files: tuple[FileFacts, ...] = ()
    claims: tuple[Claim, ...] = ()
    seals: tuple[FileFacts, ...] = ()
    marks: frozenset[str] = frozenset()  # each is put before it is recorded here
    # The sets below only grow, since a channel must also be updated when a file is deleted.
    channels: frozenset[str] = frozenset()
    projects: frozenset[str] = frozenset()
    folder_spellings: frozenset[str] = frozenset()  # other than the commit in lower case
    dropped_marks: frozenset[str] = frozenset()
    catalogue_times: frozenset[str] = frozenset()  # the times that the catalogue may list it at
    has_lost_files: bool = False  # a file was deleted or changed, so events read all its projects
    expired: dict[str, str] = {}  # key -> the SHA-256 that a CDN may still serve there

    @property
    def facts(self) -> CommitFacts:
        return CommitFacts(self.files, self.claims, seals=self.seals)


class Part(Struct, frozen=True, omit_defaults=True):
    """One state file of a pooled channel: the commits kept for one project, or for all."""

    commits: dict[str, CommitFacts] = {}
    basis: str | None = ""  # a digest of `Recall.basis`; None while a search is due
    # The retirements when `commits` were chosen. A new one costs no write; undoing one, a search.
    retired: tuple[Retirement, ...] = ()
    awaiting_reindex: bool = False  # its pages are older than this file
    # Commits from format 1 or 2, which stay listed unsealed until a reconcile takes them in.
    older_than_seals: frozenset[str] = frozenset()

    @property
    def is_search_due(self) -> bool:
        return self.basis is None


class ChannelState(Struct, frozen=True, omit_defaults=True):
    """What a pooled channel stores beside its parts: their summaries, its copies and aliases."""

    summaries: dict[str, Summary] = {}  # by part
    copies: frozenset[str] = frozenset()  # keys that may hold this channel's copies
    alias_folders: frozenset[str] = frozenset()  # folders that may hold its aliases' pages
    former_alias_folders: dict[str, str] = {}  # each with the time since which it is empty
    awaiting_reindex: bool = False  # some of its pages are older than its state
    lacks_marks: bool = False  # some commits were last indexed by format 1
    former: FormerChannel | None = None  # until it is split into parts

    def summaries_in_use(self, channel: PooledChannel) -> dict[str, Summary]:
        """Those of today's parts. One may be left over from a config with another `project`."""
        return {p: self.summaries[p] for p in sorted(self.summaries) if channel.part_of(p) == p}


class ReindexJob(Struct, frozen=True):
    """The progress of the latest reindex of the whole bucket."""

    id: str = ""
    fingerprint: str = ""  # of the config and release that it applies
    reread: bool = False
    started: str = ""
    updated: str = ""
    finished: str | None = None
    plan: int = 0  # a folder's number means something only within one listing of the bucket
    total: int | None = None
    done: tuple[tuple[int, int], ...] = ()  # ranges of folder numbers
    wheels: int = 0
    held: int = 0
    bytes_read: int = 0
    last_error: str | None = None
    skipped: tuple[str, ...] = ()  # the versions and first few commits that it had to pass over
    is_stopped: bool = False  # it ran without a queue, and was cut off
    news_since: str = ""  # the start of the first reindex. No earlier upload is news

    @property
    def folders_done(self) -> int:
        return sum(end - start for start, end in self.done)

    def with_done(self, start: int, end: int) -> "ReindexJob":
        """Note a range as done. Ranges merge, so a chunk delivered twice counts once."""
        merged: list[tuple[int, int]] = []
        for low, high in sorted([*self.done, (start, end)]):
            if merged and low <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            else:
                merged.append((low, high))
        return replace(self, done=tuple(merged))


JOB_FILE = StateFile(f"{STATE}reindex.json", ReindexJob())


class RetentionState(Struct, frozen=True):
    """How far the schedule has come in today's round, and what it has pruned."""

    day: str = ""
    after: str | None = None  # the last mark that it looked at; None once the round is over
    last_step: str | None = None
    commits: int = 0
    bytes: int = 0
    went: tuple[tuple[str, str, int], ...] = ()  # the latest commits, with the time and their bytes


RETENTION_FILE = StateFile(f"{STATE}retention.json", RetentionState())


class NewsState(Struct, frozen=True):
    """What the sweep has told of nightly. That it exists shows that the index sends events."""

    told: frozenset[str] = frozenset()  # the ids of those events, while they are true


NEWS_FILE = StateFile(f"{STATE}news.json", NewsState())


class _CommitFile(StateFile[CommitState], frozen=True):
    def _archived(self, store: Store) -> Versioned[CommitState]:
        # Rebuilding it would overwrite the first-upload times, which a restore brings back.
        raise ArchivedError(
            f"{self.key} is archived. Restore it. Or delete it and reindex the commit, which "
            "loses its first-upload times, so that a release may change its owner."
        )


def commit_file(commit: str) -> StateFile[CommitState]:
    return _CommitFile(f"{COMMITS}{commit}.json", CommitState(), {1: _commit_from_format_1})


def channel_file(channel: str) -> StateFile[ChannelState]:
    # Branches come and go, so their files stay out of the listing of the others.
    folder = STATE if "/" in channel else CHANNELS
    return StateFile(f"{folder}{channel}.json", ChannelState(), {1: _channel_from_format_1})


def part_file(channel: str, part: str) -> StateFile[Part]:
    return StateFile(f"{PARTS}{channel}/{part}.json", Part(), {2: _part_from_format_2})


def emptied_key(commit: str, etag: str) -> str:
    """The key of an empty object which says that the state with this ETag has no files."""
    return f"{EMPTIED}{commit}.{etag}"


def _commit_from_format_1(data: bytes) -> CommitState:
    former = json.decode(data, type=FormerCommit)
    # Format 1 gave a file with a problem empty hashes.
    none = {"sha256": None, "metadata_sha256": None, "metadata_md5": None}
    files = tuple(replace(file, **none) if file.problem else file for file in former.wheels)
    projects = frozenset(name.project for name in names_among(file.key for file in files))
    return CommitState(
        files, channels=former.channels, projects=projects, folder_spellings=former.roots
    )


def _channel_from_format_1(data: bytes) -> ChannelState:
    former = json.decode(data, type=FormerChannel)
    return ChannelState(
        copies=former.copies, awaiting_reindex=former.partial, lacks_marks=True, former=former
    )


def _part_from_format_2(data: bytes) -> Part:
    part = json.decode(data, type=Part)
    return replace(part, older_than_seals=frozenset(part.commits))
