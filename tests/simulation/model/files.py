"""The bucket's files under one config: their variants, their builds and what follows them."""

from dataclasses import replace
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tests.simulation.model.truth import Rules


def exclusions(decisions, scope, project):
    """The commits and the ranges of a project that are kept out of nightly, or of releases."""
    if scope is None:  # what is kept out of both
        one, other = (exclusions(decisions, each, project) for each in ("nightly", "releases"))
        return [ours & theirs for ours, theirs in zip(one, other, strict=True)]
    own = decisions.get("excluded_from", {}).get(scope, {})
    its = decisions.get("by_project", {}).get(project, {}).get("excluded", {}).get(scope, {})
    return [
        {*decisions[f"excluded_{each}"], *own.get(each, ()), *its.get(each, ())}
        for each in ("commits", "versions")
    ]


class Files(Rules):
    def __init__(self, uploads, records, config, decisions, sealed=None):
        """`sealed` is the same bucket as its releases see it."""
        super().__init__(config)
        self.sealed = sealed
        self.records, self.decisions = records, decisions
        self.met = set()  # the rarer rules that have borne on a page
        uploaded = {(each.commit, each.project) for each in uploads if each.kind != "link"}
        self.files = [
            file
            for file in uploads
            if not self.is_held(file)
            and not (file.kind == "link" and (file.commit, file.project) in uploaded)
        ]
        by_time = sorted(self.files, key=lambda file: file.uploaded)
        self.disagreeing = disagreeing(by_time, lambda file: file.commit)
        self.files = [file for file in self.files if file not in self.disagreeing]
        self.mains = [file for file in self.files if self.is_main(file)]
        self.others = [file for file in self.files if not self.is_main(file)]

    def note(self, rule, has_effect):
        self.met.update([rule] if has_effect else ())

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

    def decided(self, project, table):
        """One of a project's own tables, by version."""
        own = self.decisions.get("by_project", {}).get(project, {}).get(table, {})
        return {Version(text): value for text, value in own.items()}

    def named(self, project, version):
        general = {Version(text): commit for text, commit in self.decisions["releases"].items()}
        return (general | self.decided(project, "releases")).get(version)

    def is_named(self, file):
        return self.named(*file.release) == file.commit

    def is_yanked(self, file):
        if {"*", file.path} & set(self.decisions["yanked"].get(file.commit, ())):
            return True
        if file.kind == "link" or file.release[1] not in self.decided(
            file.project, "yanked_versions"
        ):
            return False
        is_tagged = self.is_own(file) and not all(
            self.is_development(file, b) for b in file.branches
        )
        self.note("a yanked version", is_tagged)
        return is_tagged or self.is_named(file)

    def is_excluded(self, wheel, scope):
        commits, ranges = exclusions(self.decisions, scope, wheel.project)
        return wheel.commit in {*commits, *self.decisions["pruning"]} or any(
            SpecifierSet(text).contains(wheel.version, prereleases=True) for text in ranges
        )

    def is_retired(self, wheel):
        return any(
            each["variant"] in ("*", self.variant(wheel))
            and each["platform"] in ("*", wheel.arch)
            and each.get("python", "*") in ("*", wheel.python, f"{wheel.python}-{wheel.abi}")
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
        builds = groups(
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

    def followers(self, mains, shared_mains, others=None):
        """What else a channel lists, which lists these main wheels."""
        every = self.others if others is None else others
        others = self.with_every_label(every)
        for own in groups(mains, lambda w: w.commit):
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


def _choices(file, others):
    """The wheel variants of a file's commit, project and version."""
    subject = file.commit, file.project, Version(file.public)
    return [
        f for f in others if f.wheel_label and (f.commit, f.project, Version(f.public)) == subject
    ]


def disagreeing(files, scope):
    """The wheel variants whose label means something else than it does in the first of them."""
    labelled = (file for file in files if file.wheel_label)
    alike = groups(labelled, lambda f: (scope(f), f.project, Version(f.version), f.wheel_label))
    return [file for same in alike for file in same if file.needs != same[0].needs]


def groups(items, key):
    return [list(group) for _, group in groupby(sorted(items, key=key), key)]
