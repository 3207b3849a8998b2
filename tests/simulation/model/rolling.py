"""What nightly and the branches' channels list."""

from copy import copy
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from packaging.version import Version

from tests.simulation.model.files import Files, groups


class Rolling(Files):
    branch = None  # set in a copy that stands for a branch's channel
    labelled = ()  # the wheel variants that the channel admits, as `entered` last found them

    @property
    def rolling(self):
        """The settings of nightly, or of the branch's channel that this model is narrowed to."""
        if self.branch:
            return {"keep": self.config["branches"]["keep"], "order": "commit-time"}
        return self.config["nightly"]

    def enters(self, wheel):
        if self.branch:
            return self.branch in wheel.branches
        return any(self.nightly_takes(b) and self.is_development(wheel, b) for b in wheel.branches)

    def branch_channels(self):
        globs, since = self.config.get("branches", {}).get("match", ()), {}
        readable = [wheel for wheel in self.mains if wheel.is_readable]
        for name in {branch for wheel in readable for branch in wheel.branches if branch}:
            own = self.with_every_label([wheel for wheel in readable if name in wheel.branches])
            if own and any(fnmatchcase(name, glob) for glob in globs):
                since[name] = min(wheel.branches[name] for wheel in own)
        for names in groups(since, lambda name: name.replace("/", "-")):
            narrowed = copy(self)
            narrowed.branch = min(sorted(names), key=since.get)
            yield f"branch/{narrowed.branch.replace('/', '-')}", narrowed.nightly()

    def rank(self, build):
        own = build[0].commit, build[0].release
        labels = [w for w in self.labelled if (w.commit, w.release) == own and build[0].wheel_label]
        time = max(w.time for w in labels or build)
        is_by_time = self.rolling.get("order") == "commit-time"
        return time * is_by_time, Version(build[0].public), time, build[0].commit

    def offered(self, build):
        return [wheel for wheel in build if not self.is_yanked(wheel)]

    def entered(self):
        """The main wheels that compete."""
        settings, scope = self.rolling, None if self.branch else "nightly"
        gated = [w for w in self.mains if self.enters(w) and w.is_readable]
        siblings = gated + [file for file in self.others if file.is_readable]
        admitted = self.with_every_label(self.complete(settings, gated, siblings))
        self.labelled = [wheel for wheel in admitted if wheel.wheel_label]
        yanked = list(filter(self.is_yanked, admitted))
        return [
            w
            for w in admitted
            if not (self.is_excluded(w, scope) or self.is_retired(w))
            and (w in yanked or not self.stands_in(w, (y for y in yanked if y.commit == w.commit)))
        ]

    def slots(self):
        """Each slot's builds, newest first. A build is a list of wheels."""
        slots = []
        for slot in groups(self.entered(), lambda w: (self.family(w), w.runs_on)):
            builds = groups(slot, lambda w: (Version(w.public), w.commit))
            current = [build for build in builds if not self.outdates(slot, build)]
            slots.append(sorted(current, key=self.rank, reverse=True))
            self.note("a step back", len(current) < len(builds))
        running = [slot for slot in slots if not self.is_covered(slot, slots)]
        self.note("a covered slot", len(running) < len(slots))
        return running

    def family(self, wheel):
        return wheel.project, self.variant(wheel) or "", wheel.wheel_label

    def outdates(self, wheels, build):
        """Whether one of these wheels shows that the version has stepped back since the build."""
        return self.rolling.get("order") != "commit-time" and any(
            Version(later.public) < Version(wheel.public)
            and not later.public.startswith(("0.0.dev", "0.1.dev"))
            and any(b and b in later.branches and self.nightly_takes(b) for b in wheel.branches)
            and _is_over_an_hour_later(later.stated_time, wheel.stated_time)
            for later in self.offered(wheels)
            for wheel in build
        )

    def is_covered(self, slot, slots):
        enough, leader = max(self.rolling["keep"], 2), next(filter(self.offered, slot), slot[0])
        newer = {
            (build[0].commit, Version(build[0].public))
            for other in slots
            if other is not slot and self.family(other[0][0]) == self.family(leader[0])
            for build in list(filter(self.offered, other))[:enough]
            if build[0].covers(leader[0])
            and (self.rank(build) > self.rank(leader) or self.outdates(build, leader))
        }
        return len(newer) >= enough

    def listed_in(self, builds):
        """The rank and the wheel of each that a slot lists."""
        settings, served, passed = self.rolling, {}, 0
        for build in builds:
            version, is_recent = Version(build[0].public), passed < settings["keep"]
            passed += bool(self.offered(build))
            is_lower = version <= next(iter(served), version)
            may_follow = (is_recent and is_lower) or settings.get("order") != "commit-time"
            if version in served:
                newer = served[version]
                older = [
                    w
                    for w in self.offered(build)
                    if is_recent
                    and all(w.glibc < each.glibc for each in newer)
                    and all(Version(w.version) <= Version(each.version) for each in newer)
                ]
                served[version] = newer + older
                yield from ((self.rank(build), wheel) for wheel in older)
            elif len(served) < settings["keep"] and may_follow:
                yield from ((self.rank(build), wheel) for wheel in build)
                served |= {version: self.offered(build)} if self.offered(build) else {}

    def leading(self):
        return [w for slot in self.slots() for w in next(filter(self.offered, slot), [])]

    def hides_newer_choice(self, rank, wheel, slots):
        leaders = filter(None, (next(filter(self.offered, slot), None) for slot in slots))
        place = wheel.project, wheel.runs_on
        rivals = [b for b in leaders if b[0].wheel_label and (b[0].project, b[0].runs_on) == place]
        if not (wheel.wheel_label and self.config["wheel_labels"] and rivals):
            return False
        newest = max(rivals, key=self.rank)
        is_higher = all(Version(wheel.version) > Version(each.version) for each in newest)
        return is_higher and rank < self.rank(newest)

    def nightly(self):
        slots, leading = self.slots(), self.leading()
        ranked = [each for slot in slots for each in self.listed_in(slot)]
        ranked = [each for each in ranked if not self.hides_newer_choice(*each, slots)]
        mains = [wheel for _, wheel in ranked]
        self.note("a nightly that several branches sent", any(len(w.branches) > 1 for w in mains))
        if not self.branch:
            undated = [w for w in mains if "dev" not in w.public]
            self.note("a snapshot in nightly", any(map(self.is_snapshot, undated)))
            self.note("a prerelease in nightly", not all(map(self.is_snapshot, undated)))
        # Like a companion, a shared wheel follows its commit's build, whatever took its own slot.
        shared = self.entered()
        followers = list(self.followers(mains, shared, [f for f in self.others if f.is_readable]))

        def rank(file):
            is_for_all = self.is_shared(file) and not file.under
            own = ((rank, w) for rank, w in ranked if w.commit == file.commit)
            return max(
                rank for rank, w in own if is_for_all or self.variant(w) == self.variant(file)
            )

        def hides(sdist, wheel):
            is_beside = self.variant(sdist) == self.variant(wheel) or all(
                map(self.is_default, (sdist, wheel))
            )
            return (
                sdist.project == wheel.project
                and is_beside
                and Version(sdist.version) > Version(wheel.version)
            )

        def place(file):
            variant = self.variant(file) or "", file.wheel_label
            return file.project, variant, Version(file.public), file.runs_on

        for rivals in groups(followers, place):
            winner = max(self.offered(rivals), key=rank, default=None)
            for file in rivals:
                is_newest = not winner or file.commit == winner.commit or rank(file) > rank(winner)
                if is_newest and (file.runs_on or not any(hides(file, w) for w in leading)):
                    mains.append(file)
        harmless = (f for f in followers if f.runs_on or not any(hides(f, w) for w in leading))
        builds = groups(harmless, lambda f: (place(f), f.version))
        newest = [max(self.offered(same) or same, key=rank) for same in builds]
        return self.with_pinned(
            mains,
            [
                f
                for same, n in zip(builds, newest, strict=True)
                for f in same
                if f.commit == n.commit
            ],
        )

    def with_pinned(self, listed, spare):
        """These files, and those of the spare companions that they need by an exact pin."""

        def is_beside(file, other):
            is_for_all = any(self.is_shared(each) and not each.under for each in (file, other))
            return is_for_all or self.variant(file) == self.variant(other)

        pinned = [
            file
            for file in spare
            if file not in listed and "+" in file.version
            if any(
                each.pin == (file.project, file.version) and is_beside(file, each)
                for each in listed
            )
        ]
        self.note("a pinned companion", pinned)
        return self.with_pinned(listed + pinned, spare) if pinned else listed


def _is_over_an_hour_later(time, other):
    if not (time and other):
        return False
    return datetime.fromisoformat(time[:-1]) - datetime.fromisoformat(other[:-1]) > timedelta(
        hours=1
    )
