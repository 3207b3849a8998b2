"""The rules once more, written from the manual and sharing no code with the indexer."""

from copy import copy
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tests.simulation.truth import Rules


def exclusions(decisions, scope):
    """The commits and the ranges that are kept out of nightly, or of releases."""
    own = decisions.get("excluded_from", {}).get(scope, {})
    return [
        {*decisions[f"excluded_{each}"], *own.get(each, ())} for each in ("commits", "versions")
    ]


class Model(Rules):
    def __init__(self, uploads, records, config, decisions):
        super().__init__(config)
        self.records, self.decisions, self.branch = records, decisions, None
        uploaded = {(each.commit, each.project) for each in uploads if each.kind != "link"}
        self.files = [
            file
            for file in uploads
            if not self.is_held(file)
            and not (file.kind == "link" and (file.commit, file.project) in uploaded)
        ]
        by_time = sorted(self.files, key=lambda file: file.uploaded)
        self.disagreeing = _disagreeing(by_time, lambda file: file.commit)
        self.files = [file for file in self.files if file not in self.disagreeing]
        self.mains = [file for file in self.files if self.is_main(file)]
        self.others = [file for file in self.files if not self.is_main(file)]

    # One file

    def default(self, file):
        if self.is_own(file):
            return self.default_at(file.public)
        versions = [main.public for main in self.mains if main.commit == file.commit]
        return self.default_at(max(versions, key=Version, default=None))

    def variant(self, file):
        if file.under or self.is_shared(file):
            return file.under
        return self.stated_variant(file) or self.default(file)

    def is_default(self, file):
        return not file.under and self.stated_variant(file) in (None, self.default(file))

    def is_yanked(self, file):
        return bool({"*", file.path} & set(self.decisions["yanked"].get(file.commit, ())))

    def is_excluded(self, wheel, scope):
        commits, ranges = exclusions(self.decisions, scope)
        return wheel.commit in {*commits, *self.decisions["pruning"]} or any(
            SpecifierSet(text).contains(wheel.version, prereleases=True) for text in ranges
        )

    def is_retired(self, wheel):
        return any(
            each["variant"] in ("*", self.variant(wheel))
            and each["platform"] in ("*", wheel.arch)
            and each.get("python", "*") in ("*", wheel.python)
            for each in self.decisions["retired"]
        )

    # Builds

    def waits(self, gate, commit, variant, build, siblings):
        required = set(gate.get("architectures", {}).get(variant, ()))
        others = [w for w in siblings if w.commit == commit and not self.is_main(w)]
        ready = self.with_every_label(others)
        unready = {w.project for w in others if variant == "auto" and w not in ready}
        built = {
            w.project
            for w in siblings
            if w.commit == commit
            and w.project not in unready
            and w.runs_on
            and (
                self.variant(w) == variant
                or self.is_shared(w)
                or (variant == "auto" and self.is_default(w))
            )
        }
        return required - {w.arch for w in build} or set(gate.get("projects", ())) - built

    def complete(self, gate, wheels, siblings):
        builds = _groups(
            wheels,
            lambda w: (
                w.commit,
                w.project,
                Version(w.version),
                self.variant(w) or "",
                w.wheel_label,
            ),
        )
        return [
            w
            for build in builds
            for w in build
            if self.is_shared(w)
            or not self.waits(
                gate,
                w.commit,
                self.variant(w),
                [x for x in build if not self.is_shared(x)],
                siblings,
            )
        ]

    # Wheel variants

    def with_every_label(self, files):
        """These files, less the wheel variants whose version lacks a label among them."""
        present = {(f.commit, f.project, Version(f.version), f.wheel_label) for f in files}
        required = self.config.get("wheel_labels", ())
        return [
            f
            for f in files
            if not f.wheel_label
            or all((f.commit, f.project, Version(f.version), x) in present for x in required)
        ]

    def stands_in(self, file, withdrawn):
        return self.variant(file) == "auto" and any(
            other.wheel_label in self.config.get("wheel_labels", ())
            and (other.project, Version(other.public)) == (file.project, Version(file.public))
            and other.arch == file.arch
            for other in withdrawn
        )

    def is_plain_default(self, file):
        return self.config.get("wheel_variants") and self.is_default(file) and file.runs_on

    def auto_links(self, channel, files):
        readable = [file for file in files if file.is_readable]
        unfit = _disagreeing(self.by_preference(channel, readable), lambda _: "")
        withdrawn = [file for file in files if self.is_yanked(file) or not file.is_readable]

        def hides(file):
            same = (f for f in readable if Version(f.public) == Version(file.public))
            versions = [Version(f.version) for f in same if f.wheel_label]
            return versions and Version(file.version) > max(versions)

        return {
            file.key: self.is_yanked(file) or self.stands_in(file, withdrawn)
            for file in readable
            if file not in unfit and not hides(file)
        }

    def followers(self, mains, shared_mains, others=None):
        """What else a channel lists, which lists these main wheels."""
        every = self.others if others is None else others
        others = self.with_every_label(every)
        for own in _groups(mains, lambda w: w.commit):
            variants = {self.variant(main) for main in own if not self.is_shared(main)}
            builds = {(main.project, Version(main.public), self.variant(main)) for main in own}
            for file in (f for f in (*others, *shared_mains) if f.commit == own[0].commit):
                if self.is_plain_default(file) and not self.is_shared(file):
                    has_build = (file.project, Version(file.public), "auto") in builds
                    waits = _choices(file, every) and not _choices(file, others)
                    if has_build if self.is_own(file) else "auto" in variants and not waits:
                        yield replace(file, under="auto")
                if self.is_shared(file) and file.runs_on:
                    waits = _choices(file, every) and not _choices(file, others)
                    names = variants - {None, "auto" if waits else None}
                    yield from (replace(file, under=name) for name in names)
                if not self.is_own(file):
                    yield from [file] * (self.is_shared(file) or self.variant(file) in variants)
                elif file.kind == "sdist":
                    yield from [file] * (
                        (file.project, Version(file.public), self.variant(file)) in builds
                    )

    # Nightly

    @property
    def rolling(self):
        """The settings of nightly, or of the branch's channel that this model is narrowed to."""
        if self.branch:
            return {"keep": self.config["branches"]["keep"], "order": "commit-time"}
        return self.config["nightly"]

    def enters(self, wheel):
        if self.branch:
            return wheel.branch == self.branch
        branches = ["main"] if self.rolling["require_branch"] else ["main", None]
        return self.is_nightly(wheel) and wheel.branch in branches

    def branch_channels(self):
        globs = self.config.get("branches", {}).get("match", ())
        followed = [
            w for w in self.mains
            if w.is_readable and w.branch and any(fnmatchcase(w.branch, glob) for glob in globs)
        ]  # fmt: skip
        followed = [
            w for own in _groups(followed, lambda w: w.branch) for w in self.with_every_label(own)
        ]
        for wheels in _groups(followed, lambda w: w.branch.replace("/", "-")):
            narrowed = copy(self)
            narrowed.branch = min(wheels, key=lambda w: w.branch_since or w.uploaded).branch
            yield f"branch/{narrowed.branch.replace('/', '-')}", narrowed.nightly()

    def rank(self, build):
        time, is_by_time = max(w.time for w in build), self.rolling.get("order") == "commit-time"
        return time * is_by_time, Version(build[0].public), time, build[0].commit

    def offered(self, build):
        return [wheel for wheel in build if not self.is_yanked(wheel)]

    def slots(self):
        """Each slot's builds, newest first. A build is a list of wheels."""
        settings, scope = self.rolling, None if self.branch else "nightly"
        gated = [w for w in self.mains if self.enters(w) and w.is_readable]
        siblings = gated + [file for file in self.others if file.is_readable]
        admitted = self.with_every_label(self.complete(settings, gated, siblings))
        yanked = list(filter(self.is_yanked, admitted))
        eligible = [
            w
            for w in admitted
            if not (self.is_excluded(w, scope) or self.is_retired(w))
            and (w in yanked or not self.stands_in(w, (y for y in yanked if y.commit == w.commit)))
        ]
        for slot in _groups(
            eligible, lambda w: (w.project, self.variant(w) or "", w.runs_on, w.wheel_label)
        ):
            builds = _groups(slot, lambda w: (Version(w.public), w.commit))
            yield sorted(builds, key=self.rank, reverse=True)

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
        slots, leading = list(self.slots()), self.leading()
        ranked = [each for slot in slots for each in self.listed_in(slot)]
        ranked = [each for each in ranked if not self.hides_newer_choice(*each, slots)]
        mains = [wheel for _, wheel in ranked]
        shared = [w for slot in slots for build in slot for w in build]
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

        for rivals in _groups(followers, place):
            winner = max(self.offered(rivals), key=rank, default=None)
            for file in rivals:
                is_newest = not winner or file.commit == winner.commit or rank(file) > rank(winner)
                if is_newest and (file.runs_on or not any(hides(file, w) for w in leading)):
                    mains.append(file)
        return mains

    # Releases

    def claims(self, wheel):
        """The uploads by which this wheel's commit claims its version."""
        return [
            each
            for each in self.records[wheel.commit].claims
            if (each.project, Version(each.public)) == (wheel.project, Version(wheel.public))
            and self.is_release(each)
            and not self.is_held(each)
            and each.branch != "pull/1"
            and not any(_claim(each) == _claim(held) for held in self.disagreeing)
        ]

    def is_release(self, file):
        return self.is_main(file) and not self.is_nightly(file)

    def may_be_released(self, wheel):
        return any(
            (each.key, each.uploaded) == (wheel.key, wheel.uploaded) for each in self.claims(wheel)
        )

    def past_releases(self):
        return [w for record in self.records.values() for w in record.ever if self.is_release(w)]

    def releases(self):
        """Each version's listed wheels, and whether its default build waits."""
        settings = self.config["releases"]
        eligible = [
            w for w in self.mains
            if self.is_release(w) and self.claims(w) and not self.is_excluded(w, "releases")
        ]  # fmt: skip
        siblings = [*self.others, *filter(self.may_be_released, self.mains)]
        for bids in _groups(eligible, lambda w: (w.project, Version(w.public))):
            version = Version(bids[0].public)
            names = {Version(text): commit for text, commit in self.decisions["releases"].items()}
            named = names.get(version)
            had = {
                w.project
                for w in self.past_releases()
                if (w.commit, Version(w.public)) == (named, version) and not self.is_held(w)
            }
            named = None if had and bids[0].project not in had else named
            first = min(
                bids, key=lambda w: min(c.branch_since or c.uploaded for c in self.claims(w))
            )
            owner = named or first.commit
            wheels = [w for w in bids if w.commit == owner and self.may_be_released(w)]
            gate = settings if version >= Version(settings.get("since", "0.dev0")) else {}
            if named or gate.get("promote") != "manual":
                listed = self.with_every_label(self.complete(gate, wheels, siblings))
                is_due = any(map(self.is_default, wheels)) or self.waits(
                    gate, owner, self.default_at(str(version)), [], siblings
                )
                yield version, listed, is_due and not any(map(self.is_default, listed))

    # Pages

    def channels(self):
        shared = {"stable": [], **{wheel.public: [] for wheel in self.past_releases()}}
        self.unpinnable = set()
        for version, wheels, default_waits in self.releases():
            self.unpinnable.update(wheels if default_waits else ())
            for name, listed in shared.items():
                if not version.is_prerelease if name == "stable" else Version(name) == version:
                    listed += wheels
        for name, mains in shared.items():
            yield name, [*mains, *self.followers(mains, mains)]
        yield "nightly", self.nightly()
        yield from self.branch_channels()
        for files in _groups((f for f in self.files if f.is_readable), lambda f: f.commit):
            others = [file for file in files if not self.is_main(file)]
            files = self.with_every_label(files)
            mains = list(filter(self.is_main, files))
            followers = self.followers(mains, mains, others)
            if files and files[0].commit not in self.decisions["pruning"]:
                yield files[0].commit, files + [f for f in followers if f.under and f.is_readable]

    def pages(self):
        """{folder: {key: whether the link is marked as yanked}}"""
        pages = {}
        for channel, everything in self.channels():
            plain = [] if self.config.get("wheel_labels") else everything
            plain = [replace(f, under="auto") for f in plain if self.is_plain_default(f)]
            for files in _groups([*everything, *plain], lambda f: f.project):
                project = files[0].project
                for same in _groups(filter(self.variant, files), self.variant):
                    named = self.one_per_name(channel, same)
                    links = {f.key: self.is_yanked(f) for f in named if f.is_readable}
                    if self.variant(same[0]) == "auto":
                        links = self.auto_links(channel, named)
                    pages[f"{channel}/{self.variant(same[0])}/{project}/"] = links
                files = [file for file in files if self.variant(file) != "auto"]
                pages[f"{channel}/{project}/"] = self.root_links(channel, files)
        for name, target in self.config.get("aliases", {}).items():
            for folder in [folder for folder in pages if folder.startswith(f"{target}/")]:
                rest = folder.removeprefix(f"{target}/")
                if name != "." or rest.count("/") == 1:
                    pages[f"{name}/{rest}".removeprefix("./")] = pages[folder]
        return {folder: links for folder, links in pages.items() if links}

    def root_links(self, channel, files):
        has_root = any(self.is_main(f) or self.is_default(f) for f in files)
        show_variants = has_root and self.config["root_lists_variants"]
        pinnable = [
            f
            for f in files
            if self.label(f) and (len(channel) == 40 or "/" in channel or f not in self.unpinnable)
        ]
        shown = [f for f in files if self.is_default(f) or (show_variants and f in pinnable)]
        shown = self.one_per_name(channel, shown)
        defaults = (file for file in shown if self.is_default(file) and file.runs_on)
        withdrawn = {Version(f.public) for f in defaults if self.is_yanked(f) or not f.is_readable}
        return {
            f.key: self.is_yanked(f) or not self.is_default(f)
            for f in shown
            if f.is_readable and (self.is_default(f) or Version(f.public) not in withdrawn)
        }

    def by_preference(self, channel, files):
        if channel.startswith(("nightly", "branch/")) or len(channel) == 40:
            return sorted(files, key=lambda f: (f.time, f.commit, f.uploaded), reverse=True)
        return sorted(files, key=lambda f: f.uploaded)

    def one_per_name(self, channel, files):
        ordered = self.by_preference(channel, files)
        return [min(same, key=self.is_yanked) for same in _groups(ordered, lambda f: f.filename)]

    def catalogue(self):
        """{commit: {variant: platforms}}, of the commits that have a main wheel."""
        mains = (
            w for w in self.mains if w.is_readable and w.commit not in self.decisions["pruning"]
        )
        return {
            own[0].commit: {
                self.variant(same[0]) or "": sorted({f"linux_{w.arch}" for w in same})
                for same in _groups(own, lambda w: self.variant(w) or "")
            }
            for own in _groups(mains, lambda w: w.commit)
        }

    def copies(self):
        """{key of the copy: key of its source}"""
        if not self.config["copies"]:
            return {}
        sources = [w for _, wheels, _ in self.releases() for w in wheels if w.is_readable]
        sources += self.offered(self.leading())
        return {
            f"{folder}/{wheel.filename}": wheel.key
            for wheel in sorted(sources, key=lambda w: (w.time, w.uploaded))
            if self.label(wheel) or self.is_default(wheel)
            for folder in [wheel.version, *["nightly"] * self.is_nightly(wheel)]
        }


def _choices(file, others):
    """The wheel variants of a file's commit, project and version."""
    subject = file.commit, file.project, Version(file.public)
    return [
        f for f in others if f.wheel_label and (f.commit, f.project, Version(f.public)) == subject
    ]


def _claim(file):
    return file.key, file.branch, file.uploaded, file.branch_since


def _disagreeing(files, scope):
    """The wheel variants whose label means something else than it does in the first of them."""
    labelled = (file for file in files if file.wheel_label)
    groups = _groups(labelled, lambda f: (scope(f), f.project, Version(f.version), f.wheel_label))
    return [file for same in groups for file in same if file.needs != same[0].needs]


def _groups(items, key):
    return [list(group) for _, group in groupby(sorted(items, key=key), key)]
