"""Eight real processes on a real server, some of them killed as they work."""

import queue
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from lambda_indexer.rules.keys import is_page, parse_key
from lambda_indexer.storage.aws.s3 import S3Store
from tests.support.builds import ARM, X86, commit, dev, wheel_for, whl
from tests.support.events import batch, notification
from tests.support.function_process import FunctionProcess
from tests.support.minio import CREDENTIALS, minio_client, minio_server
from tests.support.world import World

KINDS = [(label, tag) for label in ("", "cpu", "cu130") for tag in (X86, ARM)]
NIGHTLIES = {n: [dev(n, *kind) for kind in KINDS] for n in range(17)}
RELEASES = [
    f"{commit(n)}/{whl(f'1.{n}+{label}'.rstrip('+'), tag)}"
    for n in (17, 18, 19)
    for label, tag in KINDS
]
KEYS = [*RELEASES, *(key for keys in NIGHTLIES.values() for key in keys)]


def pages_of(store):
    return {
        entry.key: store.get(entry.key).body for entry in store.entries("") if is_page(entry.key)
    }


def work(url, messages, seed):
    """Returns how many of its processes died with a message in hand."""
    rng, killed = random.Random(seed), 0
    while not messages.empty():
        with FunctionProcess(url, "wheels", CREDENTIALS) as function:
            function.call(batch({"Event": "s3:TestEvent"}))
            if killed < 2:
                timer = threading.Timer(rng.uniform(0.05, 1), function.process.kill)
                timer.start()
            killed += deliver(function, messages, rng)
    return killed


def deliver(function, messages, rng):
    while True:
        keys = []
        for _ in range(rng.choice([1, 1, 3])):
            try:
                keys.append(messages.get_nowait())
            except queue.Empty:
                break
        if not keys:
            return False
        reply = function.call(batch(*(notification("wheels", key) for key in keys)))
        failed = reply and [
            keys[int(item["itemIdentifier"])] for item in reply["batchItemFailures"]
        ]
        for key in keys if reply is None else failed:
            messages.put(key)
        if reply is None:
            return True


def test_nothing_is_lost_and_the_pages_equal_a_reindex(tmp_path):
    with minio_server(tmp_path) as url, ThreadPoolExecutor(8) as pool:
        s3, messages = minio_client(url), queue.Queue()
        s3.create_bucket(Bucket="wheels")
        keys, killed = random.Random(0).sample(KEYS, 120), 0
        # In two waves, so that state which exists is raced for as well as state which does not.
        for start in (0, 60):
            for key in keys[start : start + 60]:
                s3.put_object(Bucket="wheels", Key=key, Body=wheel_for(key))
                messages.put(key)
            killed += sum(pool.map(lambda seed: work(url, messages, seed), range(start, start + 8)))
        assert killed >= 8

        store, world = S3Store(s3, "wheels"), World()
        pages = pages_of(store)
        for key, body in pages.items():
            world.put(key, body)
        assert all(key in world.listed(key[:40]) for key in KEYS)
        assert world.listed("nightly") == {key for n in range(7, 17) for key in NIGHTLIES[n]}
        assert world.listed("stable") == set(RELEASES)

        for entry in list(store.entries("")):
            if not parse_key(entry.key):
                store.delete(entry.key, entry.etag)
        with FunctionProcess(url, "wheels", CREDENTIALS) as function:
            assert function.call({"action": "reindex"})["reindex"]["wheels"] == 120
        assert pages_of(store) == pages
