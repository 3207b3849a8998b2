"""The checks that run once the queue is drained, and the repairs that are owed before the last."""

import re
from dataclasses import dataclass

from packaging.version import Version

from lambda_indexer.rules.catalogue import Position
from lambda_indexer.storage.state.files import CATALOGUE_MARKS
from tests.simulation import checks
from tests.simulation.model.files import exclusions
from tests.simulation.model.pages import Model
from tests.simulation.model.truth import Rules

_COMMIT = re.compile("[0-9a-f]{40}")
_CHANNEL = re.compile(
    rf"(?:_state/(?:channels/|parts/|marks/)?)?(nightly|stable|branch|{checks.VERSION})(/|\.json)"
)


@dataclass(frozen=True)
class Debt:
    """A repair that the manual asks for, and what may be wrong until then."""

    action: str
    cause: str
    commit: str | None = None  # its pages, and those of the channels that it may enter
    channel: str | None = None
    is_total: bool = False  # any page
    origin: int | None = None  # of the work that it cut short

    @classmethod
    def for_key(cls, action, cause, key, **rest):
        commit, channel = _COMMIT.search(key), _CHANNEL.match(key)
        is_total = key in (checks.DECISIONS, "_state/reindex.json")
        return cls(action, cause, commit and commit[0], channel and channel[1], is_total, **rest)

    def names(self, file):
        is_released = self.channel not in (None, "nightly", "branch")
        return file.commit == self.commit or (is_released and _may_enter(file, self.channel))


class Ending:
    """The last part of a schedule."""

    def owe(self, debt):
        """Returns a function that says whether it is still owed."""
        self.debts.append(debt)
        return lambda: debt in self.debts

    def end(self):
        decisions = checks.decisions_in(self.store)
        has_late_write = any(debt.cause == "a late write" for debt in self.debts)
        if is_pruning := decisions.get("retention_run") or (
            decisions["pruning"] and has_late_write
        ):
            for commit in sorted(set(decisions["pruning"]).union(*decisions["prunes"].values())):
                self.owe(Debt("sweep", "a prune that was cut off", commit))
        if self.debts or is_pruning:
            self._check_what_is_due()
            self._pay_debts(is_pruning)
        else:
            self.reached.add("every page, with no repair before")
        if strays := self._check_settled():
            unexplained = sorted(strays - self._left_by_the_dead(strays))
            assert not unexplained, f"strays that no dead worker left: {unexplained}"
            self.excuses.used.add("a dead worker's stray")
            self.repair("sweep")
            assert not self._check_settled(), "the sweep left strays"
        self.review_excuses()
        assert not self.excuses.current, f"{self.excuses.current[0].cause} is excused for good"
        self._check_no_decision_is_lost()
        self.seals.check_end()
        self.news.check_end()

    def _pay_debts(self, is_pruning):
        self.excuses.used.update(f"a repair for {debt.cause}" for debt in self.debts)
        owed = {debt.action for debt in self.debts}
        if "reindex" in owed:
            self.repair("reindex")
        if is_pruning or checks.decisions_in(self.store).get("retention_run"):
            self.store.clock.advance(hours=2)
            self.repair("sweep")
            owed.add("sweep")  # in case that one only started a reindex
        if "sweep" in owed:
            self.repair("sweep")
        self.debts.clear()

    def _model(self, unsettled=()):
        archived = {key for key, each in self.store.objects.items() if each.entry.is_cold}
        indexed = filter(Rules(self.config).is_switched_on, self.uploads.values())
        present = [each for each in indexed if each.commit not in unsettled]
        uploads = list(self.ledger.settled(present, archived))
        rest = self.config, checks.decisions_in(self.store)
        sealed = Model(*self.ledger.as_sealed(present, uploads), *rest)
        return Model(uploads, self.ledger.records, *rest, sealed)

    def _check_what_is_due(self):
        """The pages that no debt bears on must agree with the model before any repair."""
        if any(debt.is_total for debt in self.debts):
            return
        commits, rules = {debt.commit for debt in self.debts}, Rules(self.config)
        files = [file for file in self.truths.values() if file.commit in commits]
        channels = {_as_channel(debt.channel) for debt in self.debts if debt.channel}

        if len(rules.projects) > 1 and channels - {"nightly", "branch", "stable"}:
            channels |= {"nightly", "branch"}  # they list a sibling's release

        def is_due(folder):
            top = rules.behind_alias(folder).partition("/")[0]
            if _COMMIT.fullmatch(top):
                return top not in commits
            return _as_channel(top) not in channels and not any(_may_enter(f, top) for f in files)

        if checks.check_model(self.store, self._model(commits), is_due):
            self.reached.add("the pages that a repair is not for, before it")

    def _check_settled(self):
        model = self._model()
        assert not model.decisions["pruning"], "commits stay hidden"
        strays = checks.check_settled(self.store, model)
        tops = {key.partition("/")[0] for key in self.store.objects if key.endswith("/index.html")}
        self.reached.add("every page, against the model and a fresh reindex")
        self.reached.update(["nightly's page"] if "nightly" in tops else ())
        self.reached.update("a release's page" for top in tops if _is_version(top))
        self.reached.update(f"a page with {rule}" for rule in model.met | model.sealed.met)
        return strays

    def _left_by_the_dead(self, strays):
        """Those that a worker which died had written, or had to delete for a mark that it moved."""
        touched = set().union(*(job.touched for job in self.died))
        marks = (k.removeprefix(CATALOGUE_MARKS) for k in touched if k.startswith(CATALOGUE_MARKS))
        starts = [Position.of_mark(mark) for mark in marks]
        folders = {key.rpartition("/")[0] for key in touched if key.startswith("builds/")}
        folders.update(start.folder for start in starts)
        folders |= {folder[:14] for folder in folders}  # a month's page lists those within it
        return {key for key in strays if key in touched or key.rpartition("/")[0] in folders}

    def _check_no_decision_is_lost(self):
        decisions = checks.decisions_in(self.store)
        for payload in self.answered:
            subject = payload.get("commit") or payload.get("versions")
            undone = [p for p in self.asked if p["action"] == "include" and subject in p.values()]
            if payload["action"] == "exclude" and not undone:
                self.reached.add("an answered decision")
                scope = payload.get("channel", "nightly")
                assert subject in set().union(
                    *exclusions(decisions, scope, payload.get("project"))
                ), payload


def _is_version(folder):
    return not _COMMIT.fullmatch(folder) and re.fullmatch(checks.VERSION, folder)


def _as_channel(folder):
    return Version(folder) if _is_version(folder) else folder


def _may_enter(file, channel):
    """Whether any config would let the file into the channel."""
    version = Version(file.public)
    if channel == "nightly":
        return version.is_prerelease or bool(file.hash_part) or file.project == "torch"
    if channel == "stable":
        return not version.is_prerelease
    return not _is_version(channel) or Version(channel) == version
