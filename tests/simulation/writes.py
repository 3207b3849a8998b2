"""Carries out a worker's calls, and checks the invariants at each write."""

from contextlib import contextmanager, suppress

from lambda_indexer.errors import ConflictError, StoreError
from lambda_indexer.rules.catalogue import Position
from lambda_indexer.storage.state.files import CATALOGUE_MARKS
from tests.simulation import checks
from tests.simulation.ending import Debt
from tests.simulation.excuses import DERIVED
from tests.simulation.ledger import Record
from tests.simulation.model.truth import Rules
from tests.support.world import WRITES

_READ_ONLY = ("verify", "status")


class Writes:
    """The store's part of a schedule."""

    def request(self, job, operation, arguments):
        arguments, at = list(arguments), 2 if operation == "copy" else 0
        key = arguments[at]
        if job.is_prune:
            self._watch_prune(job, operation, key)
        if operation not in WRITES:
            job.listed.update([key] if operation == "entries" else ())
            return getattr(self.store, operation)(*arguments)
        condition = {"put": 2, "copy": 3, "delete": 1}[operation]
        current = self.store.objects.get(key)
        is_lax = self.weather.lax_store and (operation != "put" or current is None)
        if is_lax or not self.conditional_writes:
            arguments[condition] = current and current.entry.etag
        if self.weather.blind_copies and operation == "copy" and checks.SEALED.match(key):
            source = self.store.objects.get(arguments[0])
            if source and source.entry.etag != arguments[1] and not current:
                self.reached.add("a seal that a store made of other bytes")
                arguments[1] = source.entry.etag
        if key == checks.DECISIONS:
            self.prunes.note_decisions()
        is_a_delete = operation == "delete" and current and current.entry.etag == arguments[1]
        if is_a_delete and key in self.uploads and job.is_prune:
            with self._noting_violations():
                self.prunes.check_delete(job, self.uploads[key])
        result = getattr(self.store, operation)(*arguments)
        with self._noting_violations():
            self._check_write(job, operation, key, arguments[0], current)
        return result

    def land_late(self, job, operation, arguments):
        """Carry out a write whose worker was told long ago that it had failed."""
        key = arguments[2 if operation == "copy" else 0]
        before = self.store.objects.get(key)
        with suppress(ConflictError, StoreError):
            self.request(job, operation, arguments)
        if self.store.objects.get(key) is not before:
            behind = Rules(job.config).behind_alias(key)
            self.owe(Debt.for_key("reindex", "a late write", behind, origin=job.origin))

    @contextmanager
    def _noting_violations(self):
        try:
            yield
        except Exception as error:
            self.violation = error  # the indexer would take it for a fault of the store

    def _watch_prune(self, job, operation, key):
        is_at_an_upload = operation in ("head", "delete") and checks.UPLOADED.fullmatch(key)
        if is_at_an_upload and self.intrusions and self.is_stormy and self.rng.random() < 0.3:
            self.intrusions -= 1
            self.upload_during_prune(key[:40])
        self.prunes.watch(job, operation, key)

    def _check_write(self, job, operation, key, source, before):
        action = job.payload.get("action")
        assert action not in _READ_ONLY, f"{action} wrote {key}"
        assert not job.payload.get("dry_run"), f"a dry run wrote {key}"
        if before and before is self.foreign.get(key):
            self.reached.add("the copy of someone else's page")
            kept = self.store.get(f"_state/replaced/{key}.{before.entry.etag}")
            assert (kept and kept.body) == before.body, f"{key} is replaced, and no copy is kept"
        is_derived = key.endswith((".metadata", checks.VARIANTS))
        if key.startswith("_state/"):
            self._check_state_write(job, operation, key)
        elif checks.SEALED.match(key):
            self.seals.check_write(key)
        elif checks.UPLOADED.fullmatch(key) or (operation == "delete" and is_derived):
            assert operation == "delete", f"the indexer changed {key}"
            self._check_delete(job, key, before is not None)
        elif operation == "copy":
            self.reached.add("a copy's source")
            checks.check_copy_write(key, self.truths[checks.key_of(source)], job.config)
        elif checks.PAGE.fullmatch(key):
            if operation == "put":
                self._check_page(job, key)
                self.seals.check_page(key)
                self.news.note_page(key, self.store.objects[key].body)
            self.hashes.check(job, key)
            self.prunes.note_page(job, key)

    def _check_state_write(self, job, operation, key):
        if key == checks.DECISIONS:
            self._note_hidden()
        elif operation == "put" and key.startswith("_state/commits/"):
            self.ledger.note_state(key[15:55], self.store.objects[key].body)
        elif job.keys and key.startswith(CATALOGUE_MARKS):
            # If it died now, its retry would not know to look at any other commit's mark again.
            commit = Position.of_mark(key.removeprefix(CATALOGUE_MARKS)).commit
            assert f"{commit}/" in job.listed, f"an event changed the mark of another commit: {key}"
        assert operation != "delete" or "/replaced/" not in key, f"the indexer deleted {key}"

    def _note_hidden(self):
        """A commit that a prune hides, and then spares, comes to its pages late."""
        hidden = set(checks.decisions_in(self.store)["pruning"])
        for commit in sorted(hidden - self.hidden):
            self.excuses.open(
                "a commit that a prune hid",
                lambda file, commit=commit: file.commit == commit,
                lasts=lambda commit=commit: commit in self.hidden,
            )
        self.hidden = hidden

    def _check_delete(self, job, key, was_there):
        commit = key[:40]
        assert job.is_prune, f"the indexer deleted {key}"
        assert commit not in job.payload.get("keep", ()), (
            f"prune deleted {key}, which it was to keep"
        )
        if not was_there:
            return
        is_sealed = self.ledger.records.get(commit, Record()).seals
        assert not is_sealed, f"{key} is deleted, and its commit has a seal"
        pinned = checks.decisions_in(self.store).get("pinned", ())
        assert commit not in pinned, f"{key} is deleted, though it is pinned"
        if job.is_retention:
            self.note(key, "expired")
        if self.uploads.pop(key, None):
            self.note(key, "pruned")
            self.backlog.notify(key)
        else:
            self.excuses.open("a file that a prune deleted", key.__eq__, DERIVED)

    def _check_page(self, job, key):
        def is_pruned(file):
            return self.excuses.accepts(lambda each: each.reach == DERIVED and each.names(file))

        checks.check_page_write(self.store, key, job.config, self.truths, is_pruned)
        is_blind = self.lost_at and job.started > self.lost_at and "/" in key
        assert not is_blind or checks.decisions_in(self.store)["history"], (
            f"{key} is written without the decisions"
        )
