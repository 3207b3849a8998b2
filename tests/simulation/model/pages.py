"""The pages, the catalogue and the copies that the bucket should have."""

from dataclasses import replace

from packaging.version import Version

from tests.simulation.model.files import disagreeing, groups
from tests.simulation.model.releases import Releases
from tests.simulation.model.rolling import Rolling


class Model(Rolling, Releases):
    unpinnable = ()  # of a release whose default build waits
    beside = ()  # all files of the channel whose pages are being made

    def release_channels(self):
        pooled = {"stable": [], **{wheel.public: [] for wheel in self.past_releases()}}
        self.unpinnable = set()
        for version, wheels, default_waits in self.releases():
            self.unpinnable.update(wheels if default_waits else ())
            for name, listed in pooled.items():
                if not version.is_prerelease if name == "stable" else Version(name) == version:
                    listed += wheels
        for name, mains in pooled.items():
            yield name, [*mains, *self.followers(mains, mains)]

    def with_siblings(self, listed):
        """A rolling channel's files, and the main projects' releases that they pin."""
        pinning = [f for f in listed if f.pin and f.pin[0] in self.projects and self.projects[1:]]
        released = [w for _, own, _ in (self.sealed.releases() if pinning else ()) for w in own]
        taken, found = {(f.release, self.variant(f)) for f in listed}, []
        for wheel in pinning:
            pinned = wheel.pin[0], Version(Version(wheel.pin[1]).public)
            variant = self.variant(wheel)
            for file in (w for w in released if w.release == pinned and w.is_readable):
                if self.is_shared(file) and variant:
                    found += [file, replace(file, under=variant)]
                elif self.variant(file) == variant or (
                    self.is_default(file) and self.is_default(wheel)
                ):
                    found.append(file)
        found = [f for f in dict.fromkeys(found) if (f.release, self.variant(f)) not in taken]
        self.note("a sibling's release", found)
        self.unpinnable = self.sealed.unpinnable.intersection(found)  # until the next channel
        return listed + found

    def channels(self):
        for name, files in [("nightly", self.nightly()), *self.branch_channels()]:
            yield name, self.with_siblings(files)
        self.unpinnable = ()
        for files in groups((f for f in self.files if f.is_readable), lambda f: f.commit):
            others = [file for file in files if not self.is_main(file)]
            files = self.with_every_label(files)
            mains = list(filter(self.is_main, files))
            followers = self.followers(mains, mains, others)
            if files and files[0].commit not in self.decisions["pruning"]:
                yield files[0].commit, files + [f for f in followers if f.under and f.is_readable]

    def pages(self):
        """{folder: {page's name: {key: whether the link is marked as yanked}}}"""
        pages = self.sealed.pages_of(self.sealed.release_channels()) | self.pages_of(
            self.channels()
        )
        return self.with_aliases(pages)

    def pages_of(self, channels):
        pages = {}
        for channel, everything in channels:
            self.beside = everything
            for files in groups(everything, lambda f: f.project):
                project = files[0].project
                for same in groups(filter(self.variant, files), self.variant):
                    named = self.one_per_name(channel, same)
                    links = {f.key: self.is_yanked(f) for f in named if f.is_readable}
                    if self.variant(same[0]) == "auto":
                        links = self.auto_links(channel, named)
                    pages[f"{channel}/{self.variant(same[0])}/{project}/"] = links, links
                files = [file for file in files if self.variant(file) != "auto"]
                links = self.root_links(channel, files)
                safe = self.safe_for_pip(links, files)
                self.note("a variant that is kept from pip", safe != links)
                pages[f"{channel}/{project}/"] = links, safe
        return pages

    def with_aliases(self, pages):
        for name, target in self.config.get("aliases", {}).items():
            for folder in [folder for folder in pages if folder.startswith(f"{target}/")]:
                rest, (whole, safe) = folder.removeprefix(f"{target}/"), pages[folder]
                if name != "." or rest.count("/") == 1:
                    html = whole if self.names_project(rest.split("/")[-2]) else safe
                    pages[f"{name}/{rest}".removeprefix("./")] = html, safe
        shown = ((folder, html, safe) for folder, (html, safe) in pages.items() if html)
        return {folder: {"index.html": html, "index.json": safe} for folder, html, safe in shown}

    def safe_for_pip(self, links, files):
        """A root's links, less the variants that pip would take for want of a default wheel."""
        shown = [file for file in files if file.key in links and not file.under]
        defaults = [f for f in shown if f.runs_on and not links[f.key]]
        return {
            file.key: links[file.key]
            for file in shown
            if self.is_default(file)
            or any(
                each.release == file.release and each.covers(file) and each.glibc <= file.glibc
                for each in defaults
            )
        }

    def auto_links(self, channel, files):
        readable = [file for file in files if file.is_readable]
        unfit = disagreeing(self.by_preference(channel, readable), lambda _: "")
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

    def root_links(self, channel, files):
        has_root = any(self.is_main(f) or self.is_default(f) for f in files)
        show_variants = has_root and self.config["root_lists_variants"]
        pinnable = [f for f in files if self.label(f) and f not in self.unpinnable]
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
        return sorted(files, key=lambda f: (self.joined(f, self.beside), f.uploaded))

    def one_per_name(self, channel, files):
        ordered = self.by_preference(channel, files)
        return [min(same, key=self.is_yanked) for same in groups(ordered, lambda f: f.filename)]

    def catalogue(self):
        """{commit: {variant: platforms}}, of the commits that have a main wheel."""
        mains = (
            w for w in self.mains if w.is_readable and w.commit not in self.decisions["pruning"]
        )
        return {
            own[0].commit: {
                self.variant(same[0]) or "": sorted({f"linux_{w.arch}" for w in same})
                for same in groups(own, lambda w: self.variant(w) or "")
            }
            for own in groups(mains, lambda w: w.commit)
        }

    def copies(self):
        """{key of the copy: its source}"""
        if not self.config["copies"]:
            return {}
        leading = self.offered(self.leading())
        own = [
            w
            for w in leading
            if "dev" in w.public or (self.is_snapshot(w) and not self.is_named(w))
        ]
        nightly = [*((w, "nightly") for w in leading), *((w, w.version) for w in own)]
        nightly.sort(key=lambda each: (each[0].time, each[0].uploaded))
        released = [w for _, wheels, _ in self.sealed.releases() for w in wheels if w.is_readable]
        released.sort(key=lambda w: (w.time, w.uploaded))
        return {
            f"{folder}/{wheel.filename}": wheel
            for wheel, folder in (*nightly, *((w, w.version) for w in released))
            if self.label(wheel) or self.is_default(wheel)
        }
