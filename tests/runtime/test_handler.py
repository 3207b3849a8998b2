"""The Lambda entry: routing, partial failures, logs and metrics."""

import json
import logging

import pytest

from lambda_indexer.errors import ConfigError, OutOfTimeError, StoreError
from lambda_indexer.handler import handler
from lambda_indexer.runtime import environment
from lambda_indexer.runtime.telemetry import logger
from tests.support.builds import CONFIG, commit, dev, whl
from tests.support.events import Context, batch, bridged, notification
from tests.support.memory import MemoryQueue
from tests.support.sources import seal_of
from tests.tools.attesting import attestation_of

TEST_EVENT = {"Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": "wheels"}


@pytest.fixture
def queue():
    return MemoryQueue()


@pytest.fixture
def call(world, queue, monkeypatch):
    monkeypatch.setenv("WHEEL_INDEX_BUCKET", "wheels")
    monkeypatch.setenv("WHEEL_INDEX_CONFIG", json.dumps(CONFIG))
    monkeypatch.setenv("WHEEL_INDEX_QUEUE_URL", "uploads")
    monkeypatch.setattr(environment, "_store", lambda *_: world.index.store)
    monkeypatch.setattr(environment, "_queue", lambda url: queue if url else None)
    return lambda event, seconds=900: handler(event, Context(seconds))


@pytest.fixture
def logs():
    lines = []

    class Keep(logging.Handler):
        def emit(self, record):
            lines.append(logger.registered_formatter.format(record))

    logger.addHandler(keep := Keep())
    yield lines
    logger.removeHandler(keep)


def failed(reply):
    return [item["itemIdentifier"] for item in reply["batchItemFailures"]]


def test_every_form_of_event(world, call):
    keys = [world.put(dev(n)) for n in range(4)]
    call(notification("wheels", keys[0]))
    call(bridged("wheels", keys[1]))
    assert failed(call(batch(notification("wheels", keys[2]), bridged("wheels", keys[3])))) == []
    assert world.offered("nightly") == set(keys)


def test_test_events_other_keys_and_other_buckets_cost_nothing(world, call):
    keys = ("nightly/vllm/index.html", f"nightly/{whl('1.dev0')}", f"{dev(1)}.metadata")
    events = [TEST_EVENT, notification("other", dev(1)), *(notification("wheels", k) for k in keys)]
    assert failed(call(batch(*events))) == []
    assert call(TEST_EVENT) == {"commits": []}
    assert world.requests == []


def test_only_bad_messages_are_handed_back_and_soon(world, call, queue):
    def deny(_, key):
        if key == dev(2):
            raise StoreError("denied")

    world.before_request = deny
    good, denied, held = world.put(dev(1)), world.put(dev(2)), world.put(dev(3), b"junk")
    events = [notification("wheels", key) for key in (good, denied, held)]
    reply = call(batch(*events, "not JSON", {"Records": [{}]}, {"task": "nothing"}, [1]))
    assert failed(reply) == ["1", "3", "4", "5", "6"]
    assert world.offered("nightly") == {good}
    assert queue.delays == [30] * 5
    assert failed(call(batch("not JSON"))) == ["0"]


def test_near_the_time_limit_messages_are_handed_back(world, call):
    event = notification("wheels", world.put(dev(1)))
    assert failed(call(batch(event, event), seconds=0)) == ["0", "1"]
    with pytest.raises(OutOfTimeError):
        call(event, seconds=0)
    assert world.writes() == []


def test_metrics_are_in_cloudwatchs_embedded_format(world, call, capsys):
    keys = world.put(dev(1)), world.put(dev(1, "npu")), f"ef967c6/{whl('1.0')}"
    call(batch(*(notification("wheels", key) for key in keys)))
    (emitted,) = (
        json.loads(line) for line in capsys.readouterr().out.splitlines() if "_aws" in line
    )
    (directive,) = emitted["_aws"]["CloudWatchMetrics"]
    assert (directive["Namespace"], directive["Dimensions"]) == ("WheelIndex", [["service"]])
    assert emitted["WheelsIndexed"] == emitted["WheelsHeld"] == emitted["WheelsMisplaced"] == [1]
    assert {"Name": "UploadToListedSeconds", "Unit": "Seconds"} in directive["Metrics"]


def test_a_key_stays_text_in_one_json_log_line(world, call, logs):
    key = world.put(f'{commit(1)}/a"\n{{"level":"%s %(x)d"}}.whl', b"x")
    call(batch(notification("wheels", key), notification("wheels", f"ef967c6/{whl('1.0')}")))
    assert not any("\n" in line for line in logs)
    misplaced, held = map(json.loads, logs)
    assert (held["level"], held["key"]) == ("WARNING", key)
    assert "git rev-parse HEAD" in misplaced["message"]


def test_a_key_prefix_is_taken_off_and_other_prefixes_are_passed_over(world, call, monkeypatch):
    monkeypatch.setenv("WHEEL_INDEX_PREFIX", "/team a/")
    world.put(dev(1)), world.put(dev(2))
    call(batch(notification("wheels", f"team a/{dev(1)}"), notification("wheels", dev(2))))
    assert world.offered("nightly") == {dev(1)}


def test_a_wrong_config_is_told_to_an_operator_and_fails_an_event(call, monkeypatch):
    monkeypatch.setenv("WHEEL_INDEX_CONFIG", '{"copys": true}')
    assert "Did you mean 'copies'" in call({"action": "status"})["error"]
    for event in (batch(TEST_EVENT), {"action": "sweep"}):
        with pytest.raises(ConfigError):
            call(event)


def test_tasks_run_through_the_same_queue(world, call, queue):
    world.put(dev(1))
    assert call({"action": "reindex"})["reindex"]["state"] == "queued"
    while queue.bodies:
        assert failed(call(batch(queue.bodies.pop()))) == []
    assert call({"action": "status"})["reindex"]["state"] == "finished"
    assert world.offered("nightly") == {dev(1)}


def test_a_new_seals_event_costs_nothing_and_a_deleted_ones_mends_it(world, call, logs):
    world.upload(f"{commit(1)}/{whl('1.0')}")
    (seal,) = (key for key in world.store.objects if key[0] == "_" and key.endswith(".whl"))
    world.requests.clear()
    call(notification("wheels", seal))
    assert (world.requests, logs) == ([], [])
    del world.store.objects[seal]
    call(notification("wheels", seal, "ObjectRemoved:Delete"))
    assert seal in world.store.objects


def test_an_attestations_event_seals_it_and_a_withdrawal_takes_it_along(world, call):
    wheel = world.upload(f"{commit(1)}/{whl('1.0')}")
    key = world.put(f"{wheel}.slsa.attestation", attestation_of(world.read(wheel)))
    call(notification("wheels", key))
    assert world.read(f"{seal_of(world, wheel)}.slsa.attestation") == world.read(key)
    world.delete(wheel)
    assert [each for each in world.store.objects if each.startswith("_sealed/")] == []


def test_an_expired_attestation_does_not_make_its_expired_wheel_look_withdrawn(world, call):
    wheel = world.upload(f"{commit(1)}/{whl('1.0')}")
    seal = seal_of(world, wheel)
    del world.store.objects[wheel]
    for key in (f"{wheel}.publish.attestation", wheel):
        call(notification("wheels", key, "LifecycleExpiration:Delete"))
    assert seal in world.store.objects
