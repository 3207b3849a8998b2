"""The events: none comes before its page, and none is lost."""

from collections import defaultdict

from lambda_indexer.errors import StoreError
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.news.owed import send_owed
from lambda_indexer.storage.state.files import JOB_FILE
from tests.simulation import checks
from tests.simulation.model.truth import Rules
from tests.support.memory import Inline

# After one of these a wheel may come to be listed by a repair or a decision, which is no news.
_QUIET_ACTIONS = {
    *("configure", "damage", "waver", "edit", "lose_decisions", "operate", "name_release"),
    *("archive", "deny"),
}
_QUIET_HABITS = {"retention", "prunes", "rebuilds"}


class NewsWatch:
    def __init__(self, schedule):
        self._schedule = schedule
        self._ever = defaultdict(set)  # a channel's folder -> the keys that it has linked to
        self._told, self._may_fail = set(), True

    def note_page(self, key, body):
        channel = "/".join(key.split("/")[: 2 if key.startswith("branch/") else 1])
        self._ever[channel].update(checks.links_of(key, body))

    def send(self, events):
        schedule = self._schedule
        if self._may_fail and schedule.rng.random() < 0.2:
            raise StoreError("The receiver is down.")
        for event in (each for each in events if each.type == "build.listed"):
            schedule.reached.add("an event's page")
            channel = event.commit if event.listed_in == "commit" else event.listed_in
            key = f"{event.commit}/{event.files[0]}"
            self._told.add((channel, key))
            if key not in self._ever[channel]:
                schedule.violation = AssertionError(f"{event.text} No page has said so.")
        return True

    def check_end(self):
        """Each main wheel on its commit's page has been told of, by the sweep at the latest."""
        schedule, weather = self._schedule, self._schedule.weather
        is_quiet = _QUIET_ACTIONS & {*weather.actions} or _QUIET_HABITS & {*weather.habits}
        if is_quiet or weather.is_adopted or not weather.sends_events:
            return
        store, rules = schedule.store, Rules(schedule.config)
        store.clock.advance(minutes=16)
        self._may_fail = False
        config = checks.parse_config(schedule.config)
        send_owed(Index(store, config, Inline(store.clock), send_events=self.send))
        left = {entry.key for entry in store.entries("_state/news/")} - schedule.litter_keys
        assert not left, f"notes of events are left: {left}"
        since = JOB_FILE.read(store).value.news_since
        old = {key for key, time in schedule.ledger.uploads if time < since}
        for page in [key for key in store.objects if key.endswith("/metadata.json")]:
            for key in checks.links_of(page, store.objects[page].body).keys() - old:
                if page[:40] == key[:40] and rules.is_main(schedule.truths[key]):
                    schedule.reached.add("the event of each listed wheel")
                    assert (key[:40], key) in self._told, f"{key} is listed, and no event said so"
