"""Reindex of one commit, or of the whole bucket.

The whole-bucket form is a plan task that fans out into chunks. Lambda cuts a chain of about 16
invocations, so no task sends its successor: a chunk that runs out of time splits in eight.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from lambda_indexer.errors import OutOfTimeError, StoreError, WheelIndexError
from lambda_indexer.indexing.drift import fingerprint
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import commit_states
from lambda_indexer.indexing.outcome import Reconciled
from lambda_indexer.indexing.reconcile import reconcile_past_bad_objects
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.indexing.targets.catalogue.marks import catalogue_folders
from lambda_indexer.indexing.targets.channel.stored import branch_channels, permanent_channels
from lambda_indexer.operations.lookup import find_commit
from lambda_indexer.operations.payload import Reindex
from lambda_indexer.operations.replies import CommitReindexed, JobProgress, ReindexStarted
from lambda_indexer.operations.services import Services, update
from lambda_indexer.operations.tasks import ChunkTask, PlanTask
from lambda_indexer.operations.walk import SLICE_FOLDERS, Walk, commits_among
from lambda_indexer.rules.catalogue import is_catalogue_folder
from lambda_indexer.rules.channels.routing import channel_of_folder, makers_of_copies
from lambda_indexer.rules.keys import commit_of, is_copy
from lambda_indexer.storage.aws.queue import MAX_DELAY_SECONDS
from lambda_indexer.storage.scheduling import batches
from lambda_indexer.storage.state.decisions import DECISIONS_FILE
from lambda_indexer.storage.state.files import JOB_FILE, ReindexJob

CHUNK_FOLDERS = 100
_SPLIT = 8
_HELD_SHOWN = 50
_SPACING_SECONDS = 15


def reindex(services: Services, ask: Reindex) -> CommitReindexed | ReindexStarted:
    if not ask.commit:
        return start_reindex(services, reread=ask.reread)
    found = find_commit(services.index, ask.commit)
    done = repair(services.index, Scope(found.scope, reread=ask.reread)).or_raise()
    held = [each.message for each in done.held[:_HELD_SHOWN]]
    return CommitReindexed(found.commit, len(done.placed), held, done.bytes_read)


def start_reindex(services: Services, *, reread: bool = False, delay: int = 0) -> ReindexStarted:
    """Start a whole reindex. One that is under way is replaced, and its messages passed over."""
    index, now = services.index, services.index.scheduler.now()
    DECISIONS_FILE.secure(index.store, checks_evidence=True)
    job = ReindexJob(now, fingerprint(index.config), reread, started=now, updated=now)
    update(index, JOB_FILE, lambda last: replace(job, news_since=last.news_since or now))
    index.observer.info("A reindex of the whole bucket has started.", job=job.id)
    if services.has_queue:
        services.send_tasks([PlanTask(job.id)], delay)
    else:
        try:
            run_plan(services, PlanTask(job.id))
        except BaseException:  # Ctrl-C too. No queue will deliver this work again
            with suppress(WheelIndexError):
                _update_job(index, PlanTask(job.id), partial(replace, is_stopped=True))
            raise
    return ReindexStarted(reindex=describe_job(JOB_FILE.read(index.store).value))


def describe_job(job: ReindexJob) -> JobProgress | None:
    state = "queued" if job.total is None else "running"
    state = "finished" if job.finished else "stopped" if job.is_stopped else state
    counts = (job.folders_done, job.wheels, job.held, job.bytes_read)
    progress = JobProgress(
        state,
        job.started,
        job.finished,
        job.total,
        *counts,
        job.last_error,
        job.skipped[:_HELD_SHOWN],
    )
    return progress if job.id else None


def run_plan(services: Services, task: PlanTask) -> None:
    index = services.index
    current = JOB_FILE.read(index.store).value
    if not _is_current(current, task):
        return
    if current.total is not None and not task.resumed:
        return  # the sweep has sent it a second time
    lists = (Walk(index).folders(), commit_states(index), branch_channels(index))
    folders = sorted(set[str]().union(*lists, *catalogue_folders(index)))
    fresh = {"total": len(folders), "done": (), "wheels": 0, "held": 0, "bytes_read": 0}
    job = _update_job(index, task, lambda job: replace(job, plan=job.plan + 1, **fresh))
    if job is None:
        return
    whole = ChunkTask(job.id, job.plan, 0, folders)
    chunks = _split(whole, 0, CHUNK_FOLDERS)
    if not services.has_queue:
        for chunk in chunks:
            run_chunk(services, chunk)
    elif services.work:
        services.send_tasks(chunks)
    else:
        # With one queue for everything, spacing the chunks out lets uploads in between them.
        for n, group in enumerate(batches(chunks, 10)):
            services.send_tasks(group, min(n * _SPACING_SECONDS, MAX_DELAY_SECONDS))


def run_chunk(services: Services, task: ChunkTask) -> None:
    """Reconcile a chunk's folders. A resumed one does so even if its reindex was replaced."""
    index, errors = services.index, list[StoreError]()
    job = JOB_FILE.read(index.store).value
    is_current, reread = _is_current(job, task), job.reread and _is_current(job, task)
    for some in _split(task, 0, SLICE_FOLDERS):
        if not (is_current or task.resumed):
            break
        try:
            done = _reconcile_folders(index, some, reread=reread)
        except WheelIndexError as error:
            offset = some.start - task.start
            left = len(task.folders) - offset
            if isinstance(error, OutOfTimeError) and services.has_queue and left > 1:
                services.send_tasks(
                    _split(replace(task, resumed=True), offset, math.ceil(left / _SPLIT))
                )
                break
            _update_job(index, task, partial(replace, last_error=str(error)[:500]))
            if not isinstance(error, StoreError):
                raise
            errors.append(error)  # the other slices have their turn first
            continue
        progress = _update_job(index, task, partial(_with_done, some, done))
        job, is_current = progress or job, progress is not None
        services.progress(job.folders_done, job.total or 0)
    if errors:
        raise errors[0]
    if is_current and job.folders_done == job.total:
        _finish(index, task, job)
    elif task.resumed and not is_current:  # it may have been cut off while it ended the reindex
        repair(index, Scope(channels=dict.fromkeys(permanent_channels(index), ())))


def repair(index: Index, scope: Scope) -> Reconciled:
    """Reconcile, and also check each page's headers and each mark, at one request apiece."""
    return reconcile_past_bad_objects(replace(index, is_repair=True), scope)


def _split(task: ChunkTask, offset: int, size: int) -> list[ChunkTask]:
    """The task's folders from this offset on, as tasks of this size."""
    return [
        replace(task, start=task.start + n, folders=task.folders[n : n + size])
        for n in range(offset, len(task.folders), size)
    ]


def _reconcile_folders(index: Index, task: ChunkTask, *, reread: bool) -> Reconciled:
    folders = task.folders

    def copies_in(folder: str) -> list[str]:
        return [entry.key for entry in index.store.entries(f"{folder}/") if is_copy(entry.key)]

    others = list(filter(channel_of_folder, folders))
    channels: dict[str, list[str]] = {f: [] for f in others if channel_of_folder(f) == f}
    for folder, keys in zip(others, index.scheduler.each(copies_in, others), strict=True):
        channels.setdefault(makers_of_copies(folder, index.config)[0], []).extend(keys)
    catalogue = list(filter(is_catalogue_folder, folders))
    # An earlier delivery may have put a commit's mark, and not lived to write its page.
    scope = Scope(
        commits_among(folders),
        channels,
        reread,
        catalogue=catalogue,
        trusts_catalogue=not task.resumed,
    )
    return repair(index, scope)


def _with_done(task: ChunkTask, done: Reconciled, job: ReindexJob) -> ReindexJob:
    after = job.with_done(task.start, task.start + len(task.folders))
    if after == job:
        return job
    return replace(
        after,
        wheels=job.wheels + len(done.placed),
        held=job.held + len(done.held),
        bytes_read=job.bytes_read + done.bytes_read,
        skipped=_skipped(job, done),
    )


def _skipped(job: ReindexJob, done: Reconciled) -> tuple[str, ...]:
    """The skipped names to store: the first few commits, and every version, for the sweep."""
    names = sorted({*job.skipped, *done.skipped})
    return tuple(name for n, name in enumerate(names) if n < _HELD_SHOWN or not commit_of(name))


def _finish(index: Index, task: ChunkTask, job: ReindexJob) -> None:
    # If it began under another config or release, the sweep will start one that does count.
    counts = job.fingerprint == fingerprint(index.config)
    channels = dict.fromkeys(permanent_channels(index), ())
    done = repair(index, Scope(channels=channels, ends_reindex=counts))
    ended = partial(replace, finished=index.scheduler.now(), last_error=None)
    _update_job(index, task, lambda job: ended(job, skipped=_skipped(job, done)))
    index.observer.info("The reindex of the whole bucket has ended.", job=job.id)


def _is_current(job: ReindexJob, task: PlanTask | ChunkTask) -> bool:
    is_of_plan = isinstance(task, PlanTask) or task.plan == job.plan
    return job.id == task.job and is_of_plan and not job.finished


def _update_job(
    index: Index, task: PlanTask | ChunkTask, change: Callable[[ReindexJob], ReindexJob]
) -> ReindexJob | None:
    """Change the task's job. Returns None if that has ended or been replaced."""
    now = index.scheduler.now()
    job = update(
        index,
        JOB_FILE,
        lambda job: replace(change(job), updated=now) if _is_current(job, task) else job,
    )
    return job if _is_current(job, task) else None
