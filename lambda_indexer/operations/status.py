"""The state of the whole index at a glance, or of one commit's files."""

from collections.abc import Iterable

from lambda_indexer.indexing.drift import fingerprint
from lambda_indexer.indexing.follow_up import SKIPPED, UNREADABLE, notes_on
from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.marks import commit_states
from lambda_indexer.indexing.targets.channel.coverage import Coverage
from lambda_indexer.indexing.targets.channel.stored import read_channel
from lambda_indexer.indexing.targets.commit.alone import read_commit
from lambda_indexer.operations.lookup import Found, find_commit
from lambda_indexer.operations.payload import Status
from lambda_indexer.operations.prune.retention import describe_retention
from lambda_indexer.operations.repair.reindex import describe_job
from lambda_indexer.operations.repair.watch import stale_in, troubles_in
from lambda_indexer.operations.replies import (
    ClashRow,
    CommitStatus,
    FileRow,
    HeldRow,
    IndexStatus,
    SlotRow,
    WaitingRow,
)
from lambda_indexer.operations.services import Services
from lambda_indexer.rules.auto.together import stand_ins
from lambda_indexer.rules.channels.reasons import standings
from lambda_indexer.rules.channels.release.channel import own_releases
from lambda_indexer.rules.channels.release.owners import releases
from lambda_indexer.rules.channels.rolling.contest import contenders
from lambda_indexer.rules.channels.rolling.slots import leader
from lambda_indexer.rules.channels.summaries import Summary
from lambda_indexer.rules.files.kinds import is_built, is_upload, why_ignored
from lambda_indexer.rules.layout import NIGHTLY, STABLE
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import Commits
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.seals import differences
from lambda_indexer.storage.state.files import JOB_FILE, commit_file

_RECENT_COMMITS = 200
_SHOWN = 20


def status(services: Services, ask: Status) -> IndexStatus | CommitStatus:
    index = services.index
    return _of_commit(index, find_commit(index, ask.commit)) if ask.commit else _of_index(services)


def nightly_rows(
    index: Index,
    commits: Commits,
    decisions: Decisions,
    summaries: Iterable[Summary],
    recent: Commits | None = None,
) -> list[SlotRow]:
    """A row for the build that each slot serves. `recent` commits may show that it lags."""
    config, now = index.config, index.scheduler.now()
    admitted = {c: index.channel(NIGHTLY).admit(facts) for c, facts in (recent or {}).items()}
    stale = {name for alert in stale_in(summaries) for name in alert.slots}
    newest: dict[str, str] = {}
    for slot, builds in contenders({**commits, **admitted}, config, decisions, NIGHTLY).items():
        times = [build.time for build in builds if not build.is_yanked]
        newest[slot.project] = max([newest.get(slot.project, ""), *times])
    return [
        SlotRow(
            slot.project,
            ".".join(filter(None, (slot.variant, slot.wheel_label))) or None,
            build.files[0].is_default,
            slot.runs_on.platform,
            f"{slot.runs_on.python}-{slot.runs_on.abi}",
            str(build.files[0].name.version),
            build.commit,
            round(seconds_between(build.time, now)),
            round(seconds_between(build.time, max(newest.get(slot.project, ""), build.time))),
            slot.name in stale,
        )
        for slot, builds in sorted(contenders(commits, config, decisions, NIGHTLY).items())
        if (build := leader(builds))
    ]


def _of_index(services: Services) -> IndexStatus:
    index, store = services.index, services.index.store
    decisions, job = index.decisions(), JOB_FILE.read(store).value
    nightly, listing = read_channel(index, NIGHTLY), commit_states(index)
    commits = sorted(listing, key=lambda commit: listing[commit].modified)[-_RECENT_COMMITS:]
    stored, unusable = each_usable(index, lambda commit: commit_file(commit).read(store), commits)
    recent = {commit: each.value.facts for commit, each in stored.items()}
    held = [each for facts in recent.values() for each in classify(facts, index.config).held]
    held.sort(key=lambda each: each.facts.uploaded, reverse=True)
    versions = sorted(
        {n for each in stored.values() for n in each.value.channels if n[0].isdigit()}
    )
    channels, _ = each_usable(index, lambda name: read_channel(index, name), versions)
    found = [r for c in channels.values() for r in own_releases(c.channel, c.commits, decisions)]
    clashes = [ClashRow(str(r.version), r.commit, r.clashing[:5]) for r in found if r.is_clash]
    # A release may wait for longer than its commit is recent.
    found += releases(read_channel(index, STABLE).commits, index.config, decisions)
    waiting = {(r.version, r.project): r for r in found if r.waiting}
    retried = {c for c, notes in notes_on(index).items() if notes.keys() & {SKIPPED, UNREADABLE}}
    queues = {"uploads": services.uploads, "work": services.work}
    queues["dead_letters"] = services.dead_letters
    warnings = [*nightly.damage, *(each.damage for each in stored.values() if each.damage)]
    summaries = nightly.summaries
    warnings += (each.text for each in troubles_in(services, summaries))
    warnings += map(str, unusable.values())
    unlike = (pair for facts in recent.values() for pair in differences(facts).items())
    warnings += (f"{key}: {how}" for key, how in unlike)
    if nightly.state.value.awaiting_reindex:
        warnings.append("nightly is only partly indexed: reindex the whole bucket.")
    if Coverage(nightly).lacks_marks:
        warnings.append("Until a whole reindex has ended, taking builds out of nightly is slow.")
    if any(part.value.is_search_due for part in nightly.parts.values()):
        warnings.append("nightly is being refilled.")
    if job.id and job.fingerprint != fingerprint(index.config):
        warnings.insert(0, "The config or the release has changed since the last whole reindex.")
    if unfinished := decisions.hidden_commits:
        warnings.append(f"A prune of {len(unfinished)} commits is unfinished: run it again.")
    return IndexStatus(
        commits=len(listing),
        nightly=nightly_rows(index, nightly.commits, decisions, summaries, recent),
        held=[HeldRow(h.facts.key, h.facts.uploaded, h.reason) for h in held[:_SHOWN]],
        clashes=clashes[:_SHOWN],
        waiting=[
            WaitingRow(r.project, str(r.version), r.commit, "; ".join(r.waiting))
            for _, r in sorted(waiting.items(), reverse=True)[:_SHOWN]
        ],
        unreadable=sorted({*retried, *unusable})[:_SHOWN],
        queues={name: queue.depth() if queue else None for name, queue in queues.items()},
        reindex=describe_job(job),
        excluded_versions=list(decisions.excluded_versions),
        excluded_from=decisions.excluded_from,
        by_project=decisions.by_project,
        retired=decisions.retired,
        pinned=decisions.pinned,
        retention=describe_retention(services, decisions),
        changes=decisions.history[: -_SHOWN - 1 : -1],
        warnings=warnings[:_SHOWN],
    )


def _of_commit(index: Index, found: Found) -> CommitStatus:
    recorded, decisions = (
        read_commit(index, found.commit, found.folder_spellings),
        index.decisions(),
    )
    now, indexed = recorded.state, {file.without_pins for file in recorded.before.value.files}
    remembered = {name: read_channel(index, name).commits for name in sorted(now.channels)}
    verdicts = classify(now.facts, index.config)
    held, withdrawn = verdicts.held, filter(decisions.yank_reason, verdicts.placed)
    replacing = stand_ins(verdicts.placed, withdrawn, index.config)
    rows = [FileRow(each.path, "held", why=f"held: {each.reason}") for each in held]
    for key in filter(is_upload, recorded.listing):
        if not is_built(key) and (why := why_ignored(key, index.config)):
            rows.append(
                FileRow(key.lstrip("/").partition("/")[2], "ignored", why=f"ignored: {why}")
            )
    for each in standings(now.facts, remembered, index.config, decisions):
        file, state, why = each.file, "waiting" if each.awaits else "listed", each.why
        if file.facts.without_pins not in indexed:
            state = "pending"
            why = "its event is not handled yet; if it was lost, reindex this commit"
        state = "pruning" if found.commit in decisions.hidden_commits else state
        channels = ["commit", *each.channels] if state == "listed" else []
        yanked = decisions.yank_reason(file) or replacing.get(file)
        rows.append(FileRow(file.path, state, file.variant, file.is_default, channels, yanked, why))
    for key, how in differences(now.facts).items():
        for row in (row for row in rows if row.file == key.lstrip("/").partition("/")[2]):
            row.differs_from_release, row.why = True, f"{row.why}; {how}"
    return CommitStatus(found.commit, sorted(rows, key=lambda row: row.file))
