"""Settles the build's commit, branch and commit time, from the flags, CI and git."""

import string
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import quote

from lambda_indexer.rules.branches.senders import parse_upload_metadata
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.rules.limits import MAX_FIELD_LENGTH
from lambda_indexer.rules.settings import Config
from lambda_indexer.tools.client import git
from uploader.ci import Job, find_job
from uploader.errors import UsageError
from uploader.options import Options

# A wheel with no branch may enter nightly, so one is always sent.
DETACHED = "detached"
UNKNOWN = "unknown"

# S3 decodes `=?UTF-8?B?...?=` in metadata, so a question mark is escaped too.
_SAFE_IN_HEADER = string.punctuation.replace("%", "").replace("?", "")


@dataclass(frozen=True)
class Provenance:
    """Where a build came from, and `source`, which says who named its commit."""

    commit: str | None  # None only with --check
    branch: str  # as the indexer will read it. Empty only if an upload to `serve` names none
    commit_time: str | None
    source: str
    is_unmerged: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def metadata(self) -> dict[str, str]:
        known = {"branch": self.branch, "commit-time": self.commit_time}
        return {name: value for name, value in known.items() if value}


def find_build(options: Options, variables: Mapping[str, str], config: Config) -> Provenance:
    """Settle the provenance. Flags beat CI, and CI beats git, but unmerged code stays unmerged."""
    checked_out, warnings = git.resolve("HEAD"), []
    named = _named_commit(options.commit) if options.commit else None
    job = find_job(variables)
    if _has_left_its_commit(job, checked_out) and named != job.commit:
        if not job.is_unmerged and not (named and options.branch):
            warnings.append(
                f"{job.system} names the commit {job.commit}, but its checkout is at "
                f"{checked_out}. Give --commit and --branch to say what was built."
            )
        stand_in = job.ref if job.is_unmerged else DETACHED
        job = replace(job, commit=checked_out, commit_time=None, ref=stand_in)
    commit = named or job.commit or (checked_out if checked_out != job.base else None)
    if commit is None and options.location:
        raise UsageError(_no_commit(job))

    ref = job.ref or (
        (git.checked_out_ref() or DETACHED) if commit and commit == checked_out else UNKNOWN
    )
    branch = _branch_of(ref, config)
    if options.branch:
        chosen = as_metadata(options.branch)
        if job.is_unmerged and _opens_a_gate(chosen, branch, config):
            warnings.append(f"--branch {chosen} is ignored: this build is of unmerged code.")
        else:
            branch = chosen
    if branch in (DETACHED, UNKNOWN) and not options.branch and not warnings:
        warnings.append(f"No branch was found, so {branch!r} stands in. Give --branch.")

    time = options.commit_time or (git.commit_time(commit) if commit else None)
    time = time or (job.commit_time if commit == job.commit else None)
    source = "--commit" if named else job.system
    return Provenance(commit, branch, time, source, job.is_unmerged, tuple(warnings))


def as_metadata(ref: str) -> str:
    """A branch or a tag, as it is sent."""
    return _header_value(_short_name(ref))


def _named_commit(name: str) -> str:
    if commit := commit_of(name) or git.resolve(name):
        return commit
    raise UsageError(f"--commit {name!r} is not 40 or 64 hex digits, nor a commit that git knows.")


def _has_left_its_commit(job: Job, checked_out: str | None) -> bool:
    """Whether the job has checked out another commit than the one that CI names.

    A job that starts on main can check out any other code, a pull request's included.
    """
    if job.commit is None or checked_out in (None, job.commit, job.base):
        return False
    return git.is_checkout_of(job.checkout)


def _no_commit(job: Job) -> str:
    if job.base:
        return (
            f"{job.system} names a commit of the target branch, not of this build. Give --commit."
        )
    return "No commit was found in CI's variables or by git. Give --commit."


def _branch_of(ref: str, config: Config) -> str:
    name = as_metadata(ref)
    if ref.startswith("refs/tags/") and name in ("main", *config.nightly.branches):
        return f"tag/{name}"
    return name


def _short_name(ref: str) -> str:
    for prefix in ("refs/heads/", "refs/tags/"):
        if ref.startswith(prefix) and ref != prefix:
            return ref.removeprefix(prefix)
    return ref


def _header_value(name: str) -> str:
    """Encode a branch as ASCII that the indexer reads back unchanged, so none turns into main."""
    value = quote(name, _SAFE_IN_HEADER, errors="surrogateescape")[:MAX_FIELD_LENGTH]
    # The indexer would shorten a branch that is called refs/heads/main.
    if parse_upload_metadata({"branch": value}).branches != (value,):
        value = value.replace("/", "%2F")[:MAX_FIELD_LENGTH]
    return value


def _opens_a_gate(chosen: str, found: str, config: Config) -> bool:
    """Whether the `chosen` branch would get into a channel that refuses the `found` one."""
    gates = (config.nightly, config.releases)
    return chosen == "main" or any(g.refusal(found) and not g.refusal(chosen) for g in gates)
