"""A prune deletes only what is superseded, judged by our own record of what pages listed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from packaging.version import Version

from tests.simulation import checks
from tests.simulation.model.truth import Rules, is_unmerged

_PAGE = re.compile(rf"(nightly|{checks.VERSION})/.*index\.html")


@dataclass(frozen=True)
class _Listing:
    """An upload on a page, as the config of the page's writer saw it."""

    file: object
    is_nightly: bool
    is_main: bool
    variant: str | None
    is_default: bool


@dataclass
class _Prune:
    """What one job has seen."""

    linked: set  # the files that were on shared pages from its start until it hid them
    stood: dict  # the uploads at its start
    began: str = ""  # an upload that is later than this arrived during the prune
    heads: dict = field(default_factory=dict)  # key -> the upload's time at the last HEAD


class PruneWatch:
    def __init__(self, schedule):
        self._schedule = schedule
        self._pages = defaultdict(set)  # page -> its listings now
        self._until = {}  # listing -> the last step at which a page had it
        self._retired = {}  # the fields of a retirement -> the last step at which it stood
        self._lost = set()  # the listings of which the indexer cannot know
        self._prunes, self._pruned = {}, {}

    def note_page(self, job, page):
        """Call it after each put or delete."""
        schedule, rules = self._schedule, Rules(job.config)
        if not _PAGE.fullmatch(page):
            return
        known = self._listings(-1) - self._lost if job.config != schedule.config else set()
        stored, before = schedule.store.objects.get(page), self._pages.pop(page, set())
        for key in checks.links_of(page, stored.body) if stored else ():
            file = self._as_known(schedule.truths[key])
            variant = rules.stated_variant(file) or rules.default_at(file.public)
            variant = None if rules.is_shared(file) else variant
            is_nightly = page.startswith("nightly/")
            is_default = variant in (None, rules.default_at(file.public))
            self._pages[page].add(
                _Listing(file, is_nightly, rules.is_main(file), variant, is_default)
            )
        added = self._pages[page] - before
        self._lost -= added
        # The commit's marks follow the config that replaced the writer's.
        if job.config != schedule.config and (new := {e for e in added - known if e.is_nightly}):
            schedule.excuses.used.add("a listing under a config that was replaced")
            self._lost |= new
        for listing in before - self._pages[page]:
            self._until[listing] = schedule.steps

    def note_decisions(self):
        """Call it before and after each change of the decisions."""
        for each in checks.decisions_in(self._schedule.store)["retired"]:
            fields = each["variant"], each["platform"], each.get("python", "*")
            self._retired[fields] = self._schedule.steps

    def forget(self, commit, *, is_nightly):
        """The indexer's record is lost that nightly, or else a release, has listed this commit."""
        own = (each for each in self._listings(-1) if each.file.commit == commit)
        if lost := {each for each in own if each.is_nightly == is_nightly}:
            self._schedule.excuses.used.add("a lost record of a listing")
            self._lost |= lost

    def start(self, job):
        schedule = self._schedule
        self._prunes[job] = _Prune(checks.shared_links(schedule.store), dict(schedule.uploads))

    def watch(self, job, operation, key):
        """Call it before each call of a prune."""
        store, prune = self._schedule.store, self._prunes[job]
        upload = self._schedule.uploads.get(key)
        if operation == "head" and upload:
            prune.heads[key] = upload.uploaded
        elif operation == "put" and key == checks.DECISIONS:
            hidden, linked = checks.decisions_in(store)["pruning"], checks.shared_links(store)
            prune.linked = {each for each in prune.linked if each in linked or each[:40] in hidden}
            prune.began = prune.began or store.clock.now()

    def check_delete(self, job, upload):
        """Call it before a delete of an upload takes effect."""
        prune = self._prunes[job]
        schedule, key, commit = self._schedule, upload.key, upload.commit
        schedule.reached.add("a prune's delete")
        seen = prune.heads.get(key, upload.uploaded)
        assert seen < prune.began, f"{key} is deleted, and it arrived during the prune"
        if upload.uploaded > prune.began:
            schedule.excuses.used.add("the same bytes, after a prune's last look")
        if job.is_retention:
            checks.check_unneeded(schedule.store, key, job.config, prune.linked)
        rules, self._pruned[key] = Rules(job.config), upload
        ever = [each for each in self._listings(-1) - self._lost if each.file.commit == commit]
        assert all(each.is_nightly for each in ever), f"{key} is deleted, and a release had it"
        stood = prune.stood | self._pruned | schedule.uploads
        mains = [f for f in stood.values() if f.commit == commit and rules.is_main(f)]
        assert mains, f"{key} is deleted, and its commit has no main wheel"
        recent = self._listings(job.started)
        for file in mains:
            is_judged = schedule.uploads.get(file.key) is file and file.uploaded < prune.began
            if is_judged and not file.is_broken:
                assert self._is_superseded(self._as_known(file), rules, recent), (
                    f"{key} is deleted, and {file.key} may be a release"
                )
        for each in (each for each in ever if each.is_main and each.file.key == key):
            schedule.reached.add("a prune's delete of a former nightly")
            # A config that stood only for a while may have listed it under another variant.
            today = rules.stated_variant(each.file) or rules.default_at(each.file.public)
            places = (each, replace(each, variant=today))
            is_overtaken = any(self._has_successor(place, recent) for place in places)
            assert is_overtaken or self._is_retired(each, job.started), (
                f"{key} is deleted, and nightly has no newer build of its slot"
            )

    def _listings(self, since):
        """What any page has listed at or after this step."""
        left = {each for each, until in self._until.items() if until >= since}
        return left.union(*self._pages.values())

    def _as_known(self, upload):
        record = self._schedule.ledger.records.get(upload.commit)
        return record.files.get(upload.key, upload) if record else upload

    def _is_superseded(self, file, rules, recent):
        if all(is_unmerged(b) or rules.is_development(file, b) for b in file.branches):
            return True
        self._schedule.reached.add("a prune's delete of a rival")
        owners = {
            e.file.commit for e in recent if not e.is_nightly and e.file.release == file.release
        }
        return any(
            each.commit in owners and each.release == file.release and each.uploaded < file.uploaded
            for each in self._schedule.ledger.uploads.values()
        )

    def _has_successor(self, listing, recent):
        old = listing.file
        # A later upload may have corrected the time under which either build was listed.
        time = min(old.time, self._as_known(old).time)
        if (last := self._pruned[old.key]).is_broken:  # the ledger has no time for such a one
            time = min(time, last.time)

        def time_of(new):
            """The labels of a version stand together, and are as new as the last of them."""
            build = (new.commit, new.release)
            labels = (e.file for e in recent if (e.file.commit, e.file.release) == build)
            own = [new, *(each for each in labels if new.wheel_label and each.wheel_label)]
            return max(max(each.time, self._as_known(each).time) for each in own)

        return any(
            each.is_nightly
            and (new := each.file).commit != old.commit
            and (new.project, new.wheel_label) == (old.project, old.wheel_label)
            # The default may have been given a name since.
            and (each.variant == listing.variant or (each.is_default and not listing.variant))
            and new.covers(old)
            and (
                Version(new.public) > Version(old.public)
                or (time_of(new), new.commit) > (time, old.commit)
            )
            for each in recent
        )

    def _is_retired(self, listing, since):
        self.note_decisions()
        file = listing.file
        return any(
            variant in ("*", listing.variant)
            and platform in ("*", file.arch)
            and python in ("*", file.python, f"{file.python}-{file.abi}")
            for (variant, platform, python), until in self._retired.items()
            if until >= since
        )
