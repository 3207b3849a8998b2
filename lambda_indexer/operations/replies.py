"""What operations answer. A field, once released, stays."""

from msgspec import Struct

from lambda_indexer.rules.model.decisions import (
    Effect,
    Exclusions,
    HistoryEntry,
    ProjectDecisions,
    Retirement,
)


class Finding(Struct):
    count: int = 0
    examples: list[str] = []


class SlotRow(Struct):
    project: str
    variant: str | None
    default: bool
    platform: str
    python: str
    version: str
    commit: str
    age_seconds: int
    lag_seconds: int  # how much older it is than its project's newest build
    stale: bool


class JobProgress(Struct):
    state: str
    started: str
    finished: str | None
    folders: int | None
    folders_done: int
    wheels: int
    held: int
    bytes_read: int
    last_error: str | None
    skipped: tuple[str, ...]


class HeldRow(Struct):
    key: str
    uploaded: str
    reason: str


class ClashRow(Struct):
    version: str
    commit: str
    rivals: tuple[str, ...]


class WaitingRow(Struct):
    project: str
    version: str
    commit: str
    why: str


class GoneRow(Struct):
    commit: str
    time: str
    bytes: int


class DueRow(Struct):
    commit: str
    kept_until: str


class RetentionStatus(Struct):
    state: str
    last_step: str | None
    commits_pruned: int
    bytes_pruned: int
    went: list[GoneRow]  # newest first
    next: list[DueRow]  # unless nightly or a release needs it by then


class IndexStatus(Struct):
    commits: int
    nightly: list[SlotRow]
    held: list[HeldRow]
    clashes: list[ClashRow]
    waiting: list[WaitingRow]
    unreadable: list[str]  # commits that the sweep keeps trying
    queues: dict[str, int | None]
    reindex: JobProgress | None
    excluded_versions: list[str]
    excluded_from: dict[str, Exclusions]
    by_project: dict[str, ProjectDecisions]
    retired: tuple[Retirement, ...]
    pinned: dict[str, str]
    retention: RetentionStatus | None
    changes: tuple[HistoryEntry, ...]
    warnings: list[str]


class FileRow(Struct):
    file: str
    state: str
    variant: str | None = None
    default: bool = False
    channels: list[str] = []
    yanked: str | None = None
    why: str = ""
    differs_from_release: bool = False


class CommitStatus(Struct):
    commit: str
    files: list[FileRow]


class Verification(Struct):
    ok: bool
    commits: int
    unlisted: Finding
    dead_links: Finding
    stale_pages: Finding
    wrong_hashes: Finding
    damaged_state: Finding
    unreadable: Finding
    cursor: str | None


class DryRun(Struct):
    dry_run: bool
    commits: int
    wheels_to_read: int
    bytes_to_read: int
    bytes_to_seal: int
    create: Finding
    replace: Finding
    delete: Finding
    lost_links: Finding
    held: Finding
    variant_changes: Finding
    clashes: Finding
    left_alone: Finding
    unlisted_releases: Finding
    swapped_files: Finding
    unreadable: Finding
    nightly: list[SlotRow]
    cursor: str | None


class CommitReindexed(Struct):
    commit: str
    wheels: int
    held: list[str]
    bytes_read: int


class ReindexStarted(Struct, kw_only=True, omit_defaults=True):
    reason: str | None = None  # why the sweep started it
    reindex: JobProgress | None


class Swept(Struct):
    commits_checked: int
    listing: str
    skipped: list[str]


class Decided(Struct, kw_only=True, omit_defaults=True):
    commit: str | None = None
    version: str | None = None
    versions: str | None = None
    changed: bool
    ok: bool = True
    warning: str | None = None
    wheels: int | None = None
    effects: list[Effect]
    nightly: list[SlotRow]


class Pruned(Struct):
    dry_run: bool
    commits: int
    bytes: int
    examples: list[str]
    spared: dict[str, int]
    cursor: str | None


class Redriven(Struct):
    moved: int
    left: int
