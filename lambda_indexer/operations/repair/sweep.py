"""The scheduled check with repair. It mends what a lost event or a late write left behind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from msgspec.structs import replace

from lambda_indexer.errors import StoreError
from lambda_indexer.indexing.drift import fingerprint
from lambda_indexer.indexing.follow_up import (
    SKIPPED,
    archived_note,
    forget_skipped,
    notes_on,
    unpaired_note,
)
from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.invalidation import retry_invalidations
from lambda_indexer.indexing.marks import commit_states, emptied_commits
from lambda_indexer.indexing.news.notes import Note
from lambda_indexer.indexing.news.owed import send_owed, settle_anew
from lambda_indexer.indexing.reconcile import reconcile_past_bad_objects
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.indexing.targets.catalogue.marks import catalogue_folders
from lambda_indexer.indexing.targets.channel.stored import (
    branch_channels,
    permanent_channels,
    read_channel,
)
from lambda_indexer.indexing.targets.landing import stored_landing
from lambda_indexer.operations.decide.reach import branches_with
from lambda_indexer.operations.payload import Sweep
from lambda_indexer.operations.prune.pruner import restore_dead_prunes
from lambda_indexer.operations.prune.retention import has_retention_work, run_retention
from lambda_indexer.operations.repair.findings import EXAMPLES
from lambda_indexer.operations.repair.reindex import repair, start_reindex
from lambda_indexer.operations.repair.watch import watch_nightly
from lambda_indexer.operations.replies import ReindexStarted, Swept
from lambda_indexer.operations.services import Services
from lambda_indexer.operations.tasks import PlanTask, RetentionTask, ShardTask
from lambda_indexer.operations.walk import SLICE_FOLDERS, commits_among
from lambda_indexer.rules.account.commit import time_of_commit
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE, makers_of_copies
from lambda_indexer.rules.files.kinds import is_built, is_indexed
from lambda_indexer.rules.keys import (
    METADATA_SUFFIX,
    commit_of,
    folder_of,
    is_copy,
    is_page,
    root_of,
)
from lambda_indexer.rules.layout import BUILDS, STABLE
from lambda_indexer.rules.model.decisions import HistoryEntry, Retirement
from lambda_indexer.rules.model.facts import merged
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.aws.queue import MAX_DELAY_SECONDS
from lambda_indexer.storage.scheduling import batches, check_time
from lambda_indexer.storage.state.decisions import DECISIONS_FILE
from lambda_indexer.storage.state.files import JOB_FILE, ReindexJob, channel_file
from lambda_indexer.storage.store import Entry

RECENT_SECONDS = 48 * 3600
# How long a reindex may be silent. With no queue, nothing resumes one whose process was killed.
_STALLED_SECONDS, _STALLED_WITH_NO_QUEUE_SECONDS = 12 * 3600, 600
_SHARDS = "0123456789abcdef"
# After a reindex that rewrote every page, every commit is recent.
_RECENT_PER_SHARD = 200


def sweep(services: Services, _: Sweep) -> Swept | ReindexStarted:
    index = services.index
    decisions = DECISIONS_FILE.secure(index.store, checks_evidence=True)
    retry_invalidations(index)
    send_owed(index)
    watch_nightly(services)
    job = JOB_FILE.read(index.store).value
    prunes = job.finished and has_retention_work(services, decisions)
    # No function lives longer than this delay, so none with the old config is left by then.
    if reason := _reason_to_reindex(services, job):
        if not stored_landing(index):  # a new index should not be a 404 until then
            is_free = not any(index.store.entries(f"{BUILDS}/index."))
            reconcile_past_bad_objects(index, Scope(catalogue=[BUILDS] if is_free else []))
        index.observer.info(f"The sweep starts a reindex: {reason}.")
        return replace(start_reindex(services, delay=MAX_DELAY_SECONDS), reason=reason)
    if not prunes:  # else retention ends them
        restore_dead_prunes(index)
    if services.has_queue:
        if job.total is None:  # whoever started it may have died before sending this
            services.send_tasks([PlanTask(job.id)], MAX_DELAY_SECONDS)
        services.send_tasks(map(ShardTask, _SHARDS))
        services.send_tasks([RetentionTask()] if prunes else [])
    checked = _sweep_channels(index)
    if not services.has_queue:
        for done, digit in enumerate(_SHARDS, 1):
            checked |= _sweep_shard(index, digit)
            services.progress(done, len(_SHARDS))
        if prunes:
            run_retention(services)
    skipped = sorted(commit for commit, is_right in checked.items() if not is_right)
    return Swept(len(checked), "queued" if services.has_queue else "done", skipped[:EXAMPLES])


def run_shard(services: Services, task: ShardTask) -> None:
    index = services.index
    # The first delivery may have written of a commit that has gone since.
    emptied = emptied_commits(index, task.shard) if task.resumed else {}
    _sweep_shard(index, task.shard, commits_among(_newest(index, emptied)))


def scan(index: Index, seconds: float) -> None:
    """List the bucket, and reconcile the commits that are odd or changed within these seconds."""
    for digit in _SHARDS:
        _sweep_shard(index, digit, seconds=seconds)
    send_owed(index)


def _reason_to_reindex(services: Services, job: ReindexJob) -> str | None:
    index = services.index
    if not job.id:
        return "the whole bucket has not been indexed yet"
    if job.fingerprint != fingerprint(index.config):
        return "the config or the release has changed"
    if not job.finished:
        longest = _STALLED_SECONDS if services.has_queue else _STALLED_WITH_NO_QUEUE_SECONDS
        is_stalled = seconds_between(job.updated, index.scheduler.now()) > longest
        return "the last reindex has stalled" if is_stalled or job.is_stopped else None
    channels = sorted(permanent_channels(index))
    states, _ = each_usable(index, lambda name: channel_file(name).read(index.store), channels)
    lost = {
        n for n, state in states.items() if state.value.awaiting_reindex or state.value.lacks_marks
    }
    # Another reindex would only skip these again, until their bad object is mended.
    if skipped := sorted(lost.intersection(job.skipped)):
        lost -= repair(index, Scope(channels=dict.fromkeys(skipped, ()))).skipped.keys()
    return "a channel's state was lost" if lost else None


def _sweep_channels(index: Index) -> dict[str, bool]:
    """Check the permanent channels, nightly's and stable's commits, and recent decisions."""
    listed = merged(read_channel(index, name).commits for name in ON_LANDING_PAGE)
    times = {commit: time_of_commit(facts.files) or "" for commit, facts in listed.items()}
    decided = [change for change in index.decisions().history if _is_recent(index, change.time)]
    subjects = [commits_among(change.subject.split()) for change in decided]
    times = {**dict.fromkeys(chain(*subjects), ""), **times}
    checked = _reconcile_all(index, dict.fromkeys(_oldest_first(times), ()))
    names = permanent_channels(index) | _branches_decided_on(index, decided)
    channels: dict[str, Collection[str]] = dict.fromkeys(names, ())
    for name in [name for name in ON_LANDING_PAGE if index.channel(name).moves_on]:
        channels[name] = [e.key for e in index.store.entries(f"{name}/") if _may_be_stray(index, e)]
    due, stored = catalogue_folders(index)
    reconcile_past_bad_objects(
        index, Scope(channels=channels, catalogue={BUILDS, *due ^ stored}, is_routine=True)
    )
    return checked


def _branches_decided_on(index: Index, changes: Iterable[HistoryEntry]) -> set[str]:
    """The branch channels that these decisions affect. There are too many to check them all."""
    subjects = {each.subject for each in changes if not commits_among(each.subject.split())}
    retirements = list(filter(None, map(Retirement.of_subject, sorted(subjects))))
    if len(retirements) < len(subjects):
        return branch_channels(index)
    return {name for slots in retirements for name in branches_with(slots, index)}


@dataclass
class _Folder:
    """What a listing shows of one commit."""

    spellings: set[str] = field(default_factory=set)
    newest_upload: str = ""
    newest_object: str = ""
    unpaired: set[str] = field(default_factory=set)
    has_front_page: bool = False
    cold_uploads: int = 0

    def add(self, commit: str, entry: Entry, config: Config) -> None:
        key = entry.key
        self.spellings.add(root_of(key))
        self.newest_object = max(self.newest_object, entry.modified)
        self.has_front_page |= key == f"{commit}/index.html"
        if is_indexed(key, config):
            self.newest_upload = max(self.newest_upload, entry.modified)
            self.cold_uploads += entry.is_cold
        # A wheel and its .metadata cancel out, as do a page's HTML and JSON.
        if is_built(key.removesuffix(METADATA_SUFFIX)):
            self.unpaired ^= {key.removesuffix(METADATA_SUFFIX)}
        elif is_page(key) and not key.endswith("metadata.json"):
            self.unpaired ^= {folder_of(key)}

    def agrees_with(self, state: Entry | None, notes: set[str]) -> bool:
        """Whether the listing is as the commit's state and notes lead one to expect."""
        if notes != archived_note(self.cold_uploads) | unpaired_note(self.unpaired):
            return False
        if self.has_front_page != bool(self.newest_upload):
            return False
        if not self.newest_upload:
            return state is None
        return state is not None and state.modified >= self.newest_upload


def _sweep_shard(
    index: Index, digit: str, gone: Iterable[str] = (), seconds: float | None = None
) -> dict[str, bool]:
    """List the commits that start with this digit. Recent, odd and `gone` ones get a full pass."""
    folders: dict[str, _Folder] = defaultdict(_Folder)
    strays: dict[str, list[str]] = defaultdict(list)
    for prefix in sorted({digit, digit.upper(), f"/{digit}"}):
        for entry in index.store.entries(prefix):
            check_time(index.scheduler)
            root = root_of(entry.key)
            if commit := commit_of(root):
                folders[commit].add(commit, entry, index.config)
            elif _may_be_stray(index, entry, seconds) and (
                makers := makers_of_copies(root, index.config)
            ):
                strays[makers[0]].append(entry.key)
    states, notes = commit_states(index, digit), notes_on(index, digit)
    # A note is put before its state is saved, so a new one does not show that the work has ended.
    changed = {
        commit: max(
            folders[commit].newest_object,
            states[commit].modified if commit in states else "",
            *notes.get(commit, {}).values(),
        )
        for commit in commits_among([*folders, *states, *notes])
    }
    odd = [c for c in changed if not folders[c].agrees_with(states.get(c), {*notes.get(c, ())})]
    due = {c: folders[c].newest_upload for c in (*odd, *_newest(index, changed, seconds), *gone)}
    checked = _reconcile_all(index, {c: folders[c].spellings for c in _oldest_first(due)})
    forget_skipped(index, (c for c in notes if SKIPPED in notes[c] and checked.get(c)))
    if strays:
        reconcile_past_bad_objects(index, Scope(channels=strays))
    return checked


def _newest(index: Index, times: Mapping[str, str], seconds: float | None = None) -> list[str]:
    recent = (commit for commit, time in times.items() if _is_recent(index, time, seconds))
    return sorted(recent, key=times.__getitem__)[-_RECENT_PER_SHARD:]


def _oldest_first(times: Mapping[str, str]) -> list[str]:
    """Sort commits by time, so that each slice touches few of the catalogue's pages."""
    return sorted(times, key=lambda commit: (times[commit], commit))


def _reconcile_all(index: Index, commits: Mapping[str, Collection[str]]) -> dict[str, bool]:
    """Reconcile commits in slices, and say if each succeeded. Store errors are raised last."""
    checked, errors = dict.fromkeys(commits, True), []
    released: dict[str, Collection[str]] = {}
    notes: list[Note] = []
    for some in batches(list(commits), SLICE_FOLDERS):
        try:
            # Stable grows with every release, so it is written once, and not for each slice.
            scope = Scope(
                {commit: commits[commit] for commit in some}, deferred=STABLE, is_routine=True
            )
            done = reconcile_past_bad_objects(index, scope)
            checked |= dict.fromkeys(done.failures.keys() & some, False)
            released |= done.deferred
            notes += done.notes
        except StoreError as error:
            errors.append(error)
    if released:
        reconcile_past_bad_objects(index, Scope(channels={STABLE: ()}, offered=released))
    for waiting in batches(notes, SLICE_FOLDERS):
        settle_anew(index, waiting)
    if errors:
        raise errors[0]
    return checked


def _may_be_stray(index: Index, entry: Entry, seconds: float | None = None) -> bool:
    """Whether an object is a recent copy, which a worker that died may not have recorded."""
    return is_copy(entry.key) and _is_recent(index, entry.modified, seconds)


def _is_recent(index: Index, time: str, seconds: float | None = None) -> bool:
    return bool(time) and seconds_between(time, index.scheduler.now()) < (seconds or RECENT_SECONDS)
