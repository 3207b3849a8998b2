"""What CI does to the bucket while the workers run."""

import gzip
import json
import tarfile
from dataclasses import replace

from lambda_indexer.rules.auto.file import SCHEMA
from tests.simulation import checks
from tests.simulation.excuses import FIRST_UPLOAD, ITSELF
from tests.support.builds import with_members, with_metadata


def _body_of(file, build):
    version = file.public if file.is_renamed else file.version
    text = f"Name: {file.project}\nVersion: {version}\nSummary: {build}\n".encode()
    if file.pin:
        text += "Requires-Dist: {}=={}\n".format(*file.pin).encode()
    if file.kind == "link":
        return f"# {build}\n{file.url}#sha256={file.commit:0>64}\n".encode()
    if label := file.wheel_label:
        variants = {label: {} if label == "null" else {"gpu": {"kind": [file.needs]}}}
        described = {"$schema": SCHEMA, "default-priorities": {"namespace": ["gpu"]}}
        described = json.dumps(described | {"variants": variants}).encode()
        return with_members(file.key, {"METADATA": text, "variant.json": described})
    if file.kind == "wheel":
        return with_metadata(file.key, text)
    member = tarfile.TarInfo(f"{file.project}/PKG-INFO")
    member.size = len(text)
    return gzip.compress(member.tobuf() + text.ljust(1536, b"\0"), mtime=0)


class Pipeline:
    """CI's part of a schedule."""

    def upload(self, wheel=None):
        wheel = replace(wheel or self.project.upload(), **self.project.circumstances())
        wheel = replace(wheel, is_broken=wheel.is_broken and wheel.kind != "link")
        body = b"broken" if wheel.is_broken else _body_of(wheel, self.rng.randrange(2))
        self.put(replace(wheel, body=body), "uploaded")
        if wheel.pin and self.rng.random() < 0.7:
            self.upload(self.project.pinned_by(wheel))

    def put(self, wheel, what):
        key, earlier = wheel.key, self.uploads.get(wheel.key, wheel)
        metadata = {"branch": wheel.branch, "commit-time": wheel.commit_time}
        self.store.upload(key, wheel.body, {name: v for name, v in metadata.items() if v})
        wheel = replace(wheel, uploaded=self.store.head(key).entry.modified)
        self.uploads[key] = self.truths[key] = wheel
        self.ledger.uploads[key, wheel.uploaded] = wheel
        self.excuses.open("an earlier upload", lambda file: file is wheel, reach=FIRST_UPLOAD)
        if earlier.body != wheel.body:
            # What a label stands for decides which of its version's other wheels are held.
            reach = {} if wheel.wheel_label else {"reach": ITSELF}
            self.excuses.open("an overwrite", lambda file: file.key == key, **reach)
        self.backlog.notify(key)
        self.note(key, what)

    def upload_unheard(self):
        """The upload's events are lost, and only the next sweep finds it."""
        heard = len(self.backlog.events)
        self.upload()
        del self.backlog.events[heard:]
        self.backlog.ask({"action": "sweep"})
        self.note("", "unheard")

    def overwrite(self):
        self.upload(self.rng.choice([*self.truths.values()] or [None]))

    def sealed_uploads(self):
        seals = {checks.key_of(key) for key in self.store.objects if checks.SEALED.match(key)}
        return [each for key, each in self.uploads.items() if key in seals]

    def rebuild_release(self):
        """A CI retry sends other bytes for a file that is released, or is about to be."""
        due = [each for each in self.uploads.values() if "dev" not in each.public]
        if files := self.rng.choice([self.sealed_uploads() or due, due]):
            file = replace(self.rng.choice(files), is_broken=False)
            self.put(replace(file, body=_body_of(file, self.rng.randrange(4))), "rebuilt")

    def build_again(self):
        """The job that built a main wheel runs on another commit."""
        built = [each for each in self.truths.values() if each.project == "vllm"]
        self.upload(self.project.rebuilt(built) if built else None)

    def add_label(self):
        """Another job of a build that has a wheel variant already."""
        built = [each for each in self.truths.values() if each.wheel_label]
        self.upload(self.project.labelled(self.rng.choice(built)) if built else None)

    def retry(self):
        if self.uploads:
            self.put(self.rng.choice([*self.uploads.values()]), "retried")

    def merge(self):
        """Another branch sends the same bytes."""
        if self.uploads:
            wheel = self.rng.choice([*self.uploads.values()])
            branch = self.rng.choice(["main", "main", "feature", "pull/1", None])
            time = self.rng.choice([wheel.commit_time, None])
            self.put(replace(wheel, branch=branch, commit_time=time), "merged")

    def upload_during_prune(self, commit):
        there = [each for each in self.truths.values() if each.commit == commit]
        how, wheel = self.rng.randrange(4), self.rng.choice(there)
        self.note(commit, "uploaded during a prune")
        if how < 2:
            self.put(wheel, "retried")
        else:
            self.upload(wheel if how == 2 else self.project.upload(commit))

    def copy(self):
        for wheel in self.rng.sample([*self.uploads.values()], len(self.uploads)):
            self.put(wheel, "copied")

    def delete(self):
        if self.uploads:
            newest = max(self.uploads.values(), key=lambda wheel: (wheel.public, wheel.time))
            self.remove(self.rng.choice([newest, self.rng.choice([*self.uploads.values()])]).key)

    def remove(self, key):
        del self.uploads[key], self.store.objects[key]
        self.seals.note_delete(key)
        self.excuses.open("a delete", lambda file: file.key == key)
        self.backlog.notify(key)
        self.note(key, "deleted")

    def duplicate(self):
        self.backlog.notify(self.project.upload().key)

    def adopt(self):
        """Wheels whose events are long gone, and a reindex that races with what comes next."""
        for _ in range(4):
            self.upload()
        self.backlog.events.clear()
        self.excuses.prolong(lambda: self.is_reindexing)
        self.config_changed = True
