"""Which commits a prune must spare for what the index lists, or once listed, and why."""

from collections.abc import Mapping

from lambda_indexer.errors import RequestError
from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.marks import listed_entries
from lambda_indexer.indexing.targets.channel.stored import read_channel
from lambda_indexer.pages.links import commits_on_page
from lambda_indexer.rules.channels.rolling.contest import contest
from lambda_indexer.rules.channels.routing import channels_if_named
from lambda_indexer.rules.layout import NIGHTLY, SEALED, STABLE
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import Commits
from lambda_indexer.rules.prune.kept import KEPT, LINKED, RELEASED, reason_to_keep
from lambda_indexer.rules.prune.needed import needed_commits
from lambda_indexer.rules.prune.superseded import (
    has_no_nightly,
    is_overtaken,
    may_be_a_release,
    nightly_builds,
)
from lambda_indexer.storage.state.files import MARKS, CommitState

NOT_SUPERSEDED = "not_superseded"
_States = Mapping[str, CommitState]


class Sparing:
    """Finds reasons to spare commits in the rules, the marks and the stored pages.

    The pages count too, since another config or a script may have written them.
    """

    def __init__(self, index: Index) -> None:
        self._index = index
        self._on_pages: dict[str, set[str]] = {}

    def reasons(self, states: _States, decisions: Decisions) -> dict[str, str]:
        """Why each of these commits must stay, if it must."""
        index = self._index
        channels = {commit: self._channels_of(state) for commit, state in states.items()}
        known, unknown = each_usable(
            index, lambda name: self._read(name, states), sorted(set().union(*channels.values()))
        )
        linked = set[str]().union(
            *(self._on_pages[name] for name in known),
            *(needed_commits(index.channel(name), known[name] or {}, decisions) for name in known),
        )
        unsure = {*unknown, *(name for name, commits in known.items() if commits is None)}
        remembered = {name: commits or {} for name, commits in known.items()}

        def reason(commit: str) -> str | None:
            if commit in linked or channels[commit] & unsure:
                return LINKED
            state = states[commit]
            if state.files and not self._is_superseded(commit, state, remembered, decisions):
                return NOT_SUPERSEDED
            # Last, since a commit gets its mark before it leaves a version's page.
            return reason_on_record(index, commit, decisions) if state.files else None

        found = zip(states, index.scheduler.each(reason, states), strict=True)
        return {commit: why for commit, why in found if why}

    def _channels_of(self, state: CommitState) -> set[str]:
        """The channels that may list a commit, even those that a rebuilt state has forgotten."""
        versions = channels_if_named((file.key for file in state.files), self._index.config)
        names = state.channels.union(*versions.values())
        return {name for name in names if not self._index.channel(name).is_disposable}

    def _is_superseded(
        self, commit: str, state: CommitState, known: Mapping[str, Commits], decisions: Decisions
    ) -> bool:
        config = self._index.config
        # The rules may give a version an owner that no page lists yet, as after a change of config.
        listed = {
            name: {c: facts for c, facts in commits.items() if c in self._on_pages[name]}
            for name, commits in known.items()
        }
        if may_be_a_release(commit, state.facts, listed, config, decisions):
            return False
        nightly = contest(known.get(NIGHTLY, {}), config, decisions, NIGHTLY)
        if has_no_nightly(state.files, nightly, config):
            return False
        builds = nightly_builds(state.marks | state.dropped_marks, state.files)
        return all(
            is_overtaken(build, nightly, self._on_pages.get(NIGHTLY, ())) for build in builds
        )

    def _read(self, name: str, states: _States) -> Commits | None:
        """What a channel will remember once these commits' events are handled. None if unknown."""
        if name not in self._on_pages:
            self._on_pages[name] = self._read_pages(name)
        if name == STABLE:  # by the rules it needs nothing that a version does not
            return {}
        stored = read_channel(self._index, name)
        if stored.damage and not stored.channel.moves_on:
            return None
        if stored.damage or stored.state.value.awaiting_reindex:
            raise RequestError(
                f"What {name} links to is not fully known. Reindex the whole bucket, then prune."
            )
        admitted = {commit: stored.channel.admit(state.facts) for commit, state in states.items()}
        return {**stored.commits, **{commit: facts for commit, facts in admitted.items() if facts}}

    def _read_pages(self, channel: str) -> set[str]:
        store = self._index.store
        keys = [entry.key for entry in store.entries(f"{channel}/") if entry.key.endswith(".html")]
        blobs = zip(keys, self._index.scheduler.each(store.get, keys), strict=True)
        return {commit for key, blob in blobs if blob for commit in commits_on_page(key, blob.body)}


def reason_on_record(index: Index, commit: str, decisions: Decisions) -> str | None:
    """RELEASED if the commit was ever a release, LINKED if a `links.txt` names it, or None."""
    # The history also knows of owners that were replaced before there were such marks.
    named = (each.subject.split()[0] for each in decisions.history if each.action == "release")
    seals = index.store.entries(f"{SEALED}{commit}/", "", 1)
    if commit in (*decisions.named_commits, *named) or any(seals):
        return RELEASED
    marks = listed_entries(index, f"{MARKS}{KEPT}{commit}/", reason_to_keep, most=1)
    return next(map(reason_to_keep, marks), None)
