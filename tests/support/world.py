"""The real indexer on an in-memory bucket, with every request, warning and metric on record."""

import json
from collections import defaultdict

from msgspec.structs import replace

from lambda_indexer.config import parse_config
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.memo import Memo
from lambda_indexer.operations.dispatch import run_action, run_task
from lambda_indexer.operations.services import Services
from lambda_indexer.operations.tasks import parse_task
from lambda_indexer.pages.links import file_links
from lambda_indexer.rules.channels.routing import channels_touched
from lambda_indexer.rules.keys import is_page, parse_key
from lambda_indexer.storage.state.documents import Versioned
from lambda_indexer.storage.state.files import COMMITS, CommitState, commit_file
from tests.support.builds import CONFIG, wheel_for
from tests.support.memory import Clock, Inline, Intercepted, MemoryQueue, MemoryStore

WRITES = ("put", "copy", "delete")


class Recorder:
    def __init__(self):
        self.infos, self.warnings, self.metrics = [], [], defaultdict(list)

    def info(self, message, **fields):
        self.infos.append({"message": message, **fields})

    def warn(self, message, **fields):
        self.warnings.append(message)

    def count(self, metric, value=1):
        self.metrics[metric.value].append(value)


class World:
    def __init__(self, etags_are_md5=True, **config):
        self.clock = Clock()
        self.store = MemoryStore(self.clock, etags_are_md5)
        self.scheduler, self.seen = Inline(self.clock), Recorder()
        self.requests, self.invalidated = [], []
        self.before_request = None  # called with (operation, key)
        self.queues = {}
        self.events, self.on_send = None, None  # with a list, the index sends its events there
        self.own_etags = Memo(1000)  # as in a warm function
        self.configure(**config)

    def configure(self, **config):
        self.config = parse_config(CONFIG | config)

    def use_queues(self, *names):
        self.queues = {name: MemoryQueue() for name in names}

    @property
    def index(self):
        store = Intercepted(self.store, self._request)
        invalidate, send = self.invalidated.extend, None if self.events is None else self._send
        return Index(
            store,
            self.config,
            self.scheduler,
            self.seen,
            invalidate,
            send,
            own_etags=self.own_etags,
        )

    @property
    def services(self):
        return Services(self.index, **self.queues)

    def put(self, key, body=None, **metadata):
        """Upload, and lose the event."""
        self.store.upload(key, wheel_for(key) if body is None else body, metadata)
        return key

    def upload(self, key, body=None, **metadata):
        self.notify(self.put(key, body, **metadata))
        return key

    def delete(self, key):
        del self.store.objects[key]
        self.notify(key)

    def notify(self, *keys):
        return reconcile(self.index, Scope.of_events(keys)).or_raise()

    def do(self, action, **fields):
        return run_action(self.services, {"action": action, **fields})

    def run_task(self, body, resumed=False):
        run_task(self.services, parse_task(json.loads(body), resumed=resumed))

    def run_tasks(self, after_each=lambda: None):
        queue = self.queues.get("work") or self.queues["uploads"]
        while queue.bodies:
            self.run_task(queue.bodies[0])
            del queue.bodies[0]
            after_each()

    def read(self, key):
        blob = self.store.get(key)
        return blob and blob.body

    def json(self, key):
        return json.loads(self.read(key))

    def links(self, folder, project="vllm"):
        page = f"{folder}/{project}/index.html"
        return file_links(page, self.read(page) or b"")

    def listed(self, folder, project="vllm"):
        return {link.key for link in self.links(folder, project)}

    def offered(self, folder, project="vllm"):
        return {link.key for link in self.links(folder, project) if not link.is_yanked}

    def pages(self):
        return {key: each.body for key, each in self.store.objects.items() if is_page(key)}

    def wheels(self):
        """The keys of the uploaded wheels and their fixed copies, without the seals."""
        keys = (key for key in self.store.objects if not key.startswith("_sealed/"))
        return {key for key in keys if key.endswith(".whl")}

    def writes(self):
        return [key for operation, key in self.requests if operation in WRITES]

    def wheel_reads(self):
        return [key for operation, key in self.requests if operation in ("read", "stream")]

    def assert_equals_fresh_reindex(self):
        assert self.pages()
        assert self.pages() == from_nothing(self.store, self.config).pages()

    def _send(self, events):
        if self.on_send:
            self.on_send(events)
        self.events += events
        return True

    def _request(self, operation, key, request):
        self.requests.append((operation, key))
        if self.before_request:
            self.before_request(operation, key)
        return request()


def from_nothing(store, config):
    """A new bucket with the same uploads, decisions and first-upload times, reindexed."""
    fresh = World()
    fresh.config = config
    fresh.clock.moment = store.clock.moment
    fresh.store.objects = {
        key: each
        for key, each in store.objects.items()
        if parse_key(key) or key.startswith(("_sealed/", "_state/decisions.json"))
    }
    for entry in store.entries(COMMITS):
        file = commit_file(entry.key.removeprefix(COMMITS).removesuffix(".json"))
        state = file.read(store).value
        # With no ETag to match, each file is read again.
        files = tuple(replace(each, etag="") for each in state.files if each.was_read)
        channels = frozenset(channels_touched((c.key for c in state.claims), config))
        history = CommitState(
            files, state.claims, state.seals, channels=channels, projects=state.projects
        )
        file.save(fresh.store, Versioned(file.empty), history)
    fresh.do("reindex")
    return fresh
