"""Yanks a file, a commit or a release, and undoes that."""

from collections.abc import Sequence

from msgspec.structs import replace
from packaging.utils import canonicalize_version
from packaging.version import Version

from lambda_indexer.errors import RequestError, unknown_name
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.targets.channel.stored import read_channel
from lambda_indexer.indexing.targets.commit.alone import read_commit
from lambda_indexer.operations.decide.common import (
    carry_out,
    require_main,
    with_entries,
    with_project,
)
from lambda_indexer.operations.decide.reach import (
    builders_of,
    one_commit,
)
from lambda_indexer.operations.lookup import Found, find_commit
from lambda_indexer.operations.payload import Yank
from lambda_indexer.operations.repair.reindex import start_reindex
from lambda_indexer.operations.replies import Decided
from lambda_indexer.operations.services import Services
from lambda_indexer.rules.channels.release.owners import Release, releases
from lambda_indexer.rules.model.decisions import (
    WHOLE_COMMIT,
    Decisions,
    ProjectDecisions,
    release_name,
)
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.seals import as_released

_UNEXPLAINED = "yanked by an operator"
_COMMITS_IN_A_CALL = 100


def yank(services: Services, ask: Yank) -> Decided:
    if not ask.undoes:  # a project may have left the config since
        require_main(ask.project, services.index.config)
    if ask.version is not None:
        return _yank_version(services, ask, ask.version)
    return _yank_files(services.index, ask, ask.commit or "")


def _yank_files(index: Index, ask: Yank, prefix: str) -> Decided:
    found = find_commit(index, prefix)
    commit, files = found.commit, list[Placed]()
    is_partial = bool(ask.file or ask.project)
    if is_partial or not ask.undoes:
        facts = read_commit(index, commit, found.folder_spellings).state.facts
        files = [
            f
            for each in (facts, as_released(facts))
            for f in classify(each, index.config).once_read
        ]
        if not files:
            raise RequestError(f"commit: {commit} has no wheel that is listed.")
    paths = _paths(files, ask.file) if ask.file else [WHOLE_COMMIT]
    if ask.project and not (paths := [f.path for f in files if f.name.project == ask.project]):
        raise RequestError(f"project: commit {commit} has no file of {ask.project}.")

    now = index.scheduler.now()

    def change(before: Decisions) -> Decisions:
        yanks = before.yanked.get(commit, {}) if is_partial else {}
        if ask.undoes and WHOLE_COMMIT in yanks:
            yanks = {each.path: yanks.get(each.path, yanks[WHOLE_COMMIT]) for each in files}
        yanks = with_entries(yanks, paths, None if ask.undoes else ask.reason or _UNEXPLAINED)
        yanked = {**before.yanked, commit: yanks}
        after = replace(before, yanked={each: all_ for each, all_ in yanked.items() if all_})
        return _dated(before, after, commit, now if yanks else None)

    subject = f"{commit} {ask.file or ask.project or ''}".strip()
    decided = carry_out(index, ask, subject, change, one_commit(found))
    if ask.undoes and (left := _yanked_versions(index, found)):
        warning = f"{', '.join(left)} stays yanked as a release. To undo that, unyank that version."
        return replace(decided, warning=decided.warning or warning)
    return decided


def _dated(before: Decisions, after: Decisions, subject: str, time: str | None) -> Decisions:
    """`after` with the time of its change, by which a feed's reader sees that there is one."""
    times = with_entries(after.yank_times, [subject], time)
    return after if after == before else replace(after, yank_times=times)


def _yanked_versions(index: Index, found: Found) -> list[str]:
    """The yanked releases of which the commit has a file."""
    decisions = replace(index.decisions(), yanked={})
    if not decisions.by_project:
        return []
    facts = read_commit(index, found.commit, found.folder_spellings).state.facts
    files = filter(decisions.yank_reason, classify(facts, index.config).placed)
    return sorted({f"{file.name.project} {file.name.public}" for file in files})


def _yank_version(services: Services, ask: Yank, version: Version) -> Decided:
    index, name = services.index, canonicalize_version(version)
    project, now = _project_of(index, ask, version), index.scheduler.now()

    def change(before: Decisions) -> Decisions:
        yanks = before.by_project.get(project, ProjectDecisions()).yanked_versions
        yanks = with_entries(yanks, [name], None if ask.undoes else ask.reason or _UNEXPLAINED)
        after = with_project(before, project, yanked_versions=yanks)
        return _dated(before, after, release_name(project, version), None if ask.undoes else now)

    reach = builders_of(version, _COMMITS_IN_A_CALL)
    decided = carry_out(index, ask, f"{project}=={version}", change, reach)
    if len(reach(index).commits) >= _COMMITS_IN_A_CALL:  # the rest have only their own pages
        start_reindex(services)
    warning = decided.warning
    if ask.undoes and (commit := _yanked_owner(index, project, version)):
        warning = warning or f"Files of it stay yanked by their commit. Unyank {commit} too."
    return replace(decided, commit=None, wheels=None, version=str(version), warning=warning)


def _yanked_owner(index: Index, project: str, version: Version) -> str | None:
    """The release's commit, if any of the release's files is yanked."""
    decisions = index.decisions()
    own = (r for r in _releases_of(index, version, decisions) if r.project == project)
    return next((r.commit for r in own if any(map(decisions.yank_reason, r.files))), None)


def _project_of(index: Index, ask: Yank, version: Version) -> str:
    """The project whose release is meant. A mistyped version must not pass for a yank."""
    decisions, name = index.decisions(), canonicalize_version(version)
    found = {r.project for r in _releases_of(index, version, decisions)}
    yanked = {p for p, own in decisions.by_project.items() if name in own.yanked_versions}
    found = (yanked or found) if ask.undoes else (found | yanked)
    # A call that died after storing its decision may be made again.
    subjects = (each.subject.partition("==") for each in decisions.history[-1:])
    found = found or {project for project, _, text in subjects if text == str(version)}
    if ask.project in found or (ask.project is None and len(found) == 1):
        return ask.project or found.pop()
    if ask.project is None and found:
        raise RequestError(f"project: say whose {version} it is: {', '.join(sorted(found))}.")
    raise RequestError(
        f"version: there is no release {' '.join(filter(None, (ask.project, str(version))))}."
    )


def _releases_of(index: Index, version: Version, decisions: Decisions) -> list[Release]:
    """Each main project's release of the version."""
    commits = read_channel(index, str(version)).commits
    return [r for r in releases(commits, index.config, decisions) if r.version == version]


def _paths(files: Sequence[Placed], file: str) -> list[str]:
    """The paths to yank for `file`, which is a path or an unambiguous file name."""
    by_path = {each.path: each for each in files}
    named = [by_path[file]] if file in by_path else [f for f in files if f.name.filename == file]
    if not named:
        raise RequestError("file: " + unknown_name("file", file, sorted(by_path)[:50]))
    if len({each.variant for each in named}) > 1:
        paths = ", ".join(each.path for each in named)
        raise RequestError(f"file: several variants have that name. Give one of: {paths}.")
    # The same file uploaded to two folders is one link, and would take the other's place.
    link = (named[0].variant, named[0].name.filename)
    return [path for path, each in by_path.items() if (each.variant, each.name.filename) == link]
