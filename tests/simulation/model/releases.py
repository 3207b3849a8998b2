"""Which commit owns each version, and what of it is listed."""

from packaging.version import Version

from tests.simulation.model.files import Files, groups


class Releases(Files):
    def claims(self, wheel):
        """The key and the date of each upload by which this wheel's commit claims its version."""
        files = self.records[wheel.commit].files
        held = {(each.key, files.get(each.key, each).uploaded) for each in self.disagreeing}
        return [
            (each.key, since)
            for each in self.records[wheel.commit].claims
            if each.release == wheel.release
            and not self.is_held(each)
            and (each.key, each.uploaded) not in held
            for since in self.claim_dates(each)
        ]

    def may_be_released(self, wheel):
        if "dev" in wheel.public:
            return False
        if not self.is_named(wheel):
            return any(key == wheel.key for key, _ in self.claims(wheel))
        own = (w for w in self.mains if (w.commit, w.release) == (wheel.commit, wheel.release))
        return not self.is_snapshot(wheel) or all(map(self.is_snapshot, own))

    def past_releases(self):
        """Every upload that gives its spelling of a version a folder."""
        return [
            w
            for record in self.records.values()
            for w in record.ever
            if self.is_main(w) and "dev" not in w.public
            if self.is_named(w) or not self.is_snapshot(w)
        ]

    def owner(self, bids):
        """The commit that owns these wheels' release, if any, and whether an operator named it."""
        project, version = bids[0].release
        named = self.named(project, version)
        had = {
            w.project
            for w in self.past_releases()
            if (w.commit, Version(w.public)) == (named, version) and not self.is_held(w)
        }
        if named and (project in had or not had):
            return named, True
        bids = [w for w in bids if not self.is_snapshot(w)]  # one keeps no deleted wheel's claim
        dated = [(since, w.commit) for w in bids for _, since in self.claims(w)]
        return min(dated, default=("", None))[1], False

    def releases(self):
        """Each version's listed wheels, and whether its default build waits."""
        settings = self.config["releases"]
        released = list(filter(self.may_be_released, self.mains))
        eligible = [w for w in self.mains if not self.is_excluded(w, "releases")]
        siblings = [*self.others, *released]
        for bids in groups(eligible, lambda w: w.release):
            version, (owner, is_named) = Version(bids[0].public), self.owner(bids)
            wheels = [w for w in bids if w.commit == owner and w in released]
            gate = settings if version >= Version(settings.get("since", "0.dev0")) else {}
            if wheels and (is_named or gate.get("promote") != "manual"):
                listed = self.with_every_label(self.complete(gate, wheels, siblings))
                is_due = any(map(self.is_default, wheels)) or self.waits(
                    gate, owner, self.default_at(str(version)), [], siblings
                )
                self.note("a release named past the gates", listed and not self.claims(listed[0]))
                yield version, listed, is_due and not any(map(self.is_default, listed))

    def joined(self, file, listed):
        """When a file of a release channel could first be listed there."""
        if file.project in self.projects or not self.projects:
            return file.uploaded
        own = [f for f in listed if f.commit == file.commit]
        claims = {key for w in own if self.is_main(w) for key, _ in self.claims(w)}
        own += (
            each
            for each in self.records[file.commit].claims
            if each.key in claims and self.claim_dates(each)
        )
        own.sort(key=lambda f: f.uploaded)
        mains = list(filter(self.is_main, own))
        follows_any = self.is_shared(file) and not self.variant(file)
        times = [w.uploaded for w in mains if self.is_shared(w) and follows_any] + [
            self.first_whole(own, w.project, self.variant(w))
            for w in mains
            if not self.is_shared(w) and (follows_any or self.variant(w) == self.variant(file))
        ]
        time = min(times, default="")
        later = (n for n, f in enumerate(own, 1) if f.uploaded >= file.uploaded)
        labelled = (own[n - 1] for n in later if file in self.with_every_label(own[:n]))
        time = max(time, next(labelled, file).uploaded)
        self.note("a companion that waited for its release", time > file.uploaded)
        return max(time, file.uploaded)

    def first_whole(self, oldest_first, project, variant):
        """The upload with which a project's variant first had a main wheel to list."""
        mains = [
            w
            for w in oldest_first
            if self.is_main(w) and (w.project, self.variant(w)) == (project, variant)
        ]
        gate = self.config["releases"]
        if all(Version(w.public) < Version(gate.get("since", "0.dev0")) for w in mains):
            gate = {}
        for n, last in enumerate(oldest_first, 1):
            there = oldest_first[:n]
            if self.with_every_label(self.complete(gate, [w for w in mains if w in there], there)):
                return last.uploaded
        return mains[0].uploaded
