"""The events that an index sends: which, when, and how often."""

from collections import Counter

import pytest

from lambda_indexer.errors import ConflictError, StoreError
from lambda_indexer.indexing.news.owed import send_owed
from lambda_indexer.storage.sending import Sender
from tests.support.builds import ARM, A, B, commit, dev, wheel_for, whl
from tests.support.world import World

RELEASE = f"{A}/{whl('1.0')}"


@pytest.fixture
def world():
    world = World(url="https://h.test")
    world.events = []
    world.do("reindex")
    return world


def told(world):
    """What was sent since the last call."""
    events, world.events = world.events, []
    return sorted((each.type, each.listed_in) for each in events)


def notes(world):
    return [key for key in world.store.objects if key.startswith("_state/news/")]


def test_a_wheel_is_told_of_in_each_channel_that_lists_it(world):
    world.upload(dev(1, "cpu"), branch="main")
    (event,) = (each for each in world.events if each.listed_in == "nightly")
    assert (event.commit, event.variant, event.default) == (commit(1), "cpu", False)
    assert (event.platforms, event.pythons) == (("linux_x86_64",), ("cp38-abi3",))
    assert event.url == f"https://h.test/{dev(1, 'cpu').replace('+', '%2B')}"
    assert event.branches == ("main",)
    assert told(world) == [("build.listed", "commit"), ("build.listed", "nightly")]
    assert notes(world) == []


def test_a_build_that_nightly_does_not_take_is_told_of_only_under_its_commit(world):
    world.configure(nightly={"keep": 1})
    world.upload(dev(5))
    told(world)
    world.upload(dev(1))
    world.upload(dev(6), branch="pull/1")
    assert told(world) == [("build.listed", "commit")] * 2


def test_a_release_is_out_once_when_its_gate_opens(world):
    world.configure(url="https://h.test", releases={"architectures": {"*": ["x86_64", "aarch64"]}})
    world.upload(RELEASE)
    assert told(world) == [("build.listed", "commit")]
    world.upload(f"{A}/{whl('1.0', ARM)}")
    assert [e.text for e in world.events if e.type == "release.out"] == [
        "vllm 1.0 is out: https://h.test/1.0/"
    ]
    urls = {e.url for e in world.events if e.listed_in == "stable"}
    assert [bool(world.read(url.removeprefix("https://h.test/"))) for url in urls] == [True, True]
    assert all("/_sealed/" in url for url in urls)
    told(world)
    world.upload(f"{A}/{whl('1.0+cpu')}"), world.upload(f"{A}/{whl('1.0+cpu', ARM)}")
    world.upload(f"{B}/{whl('1.0')}"), world.upload(f"{B}/{whl('1.0', ARM)}")
    assert ("release.out", "1.0") not in told(world)


def test_an_operator_brings_a_release_out(world):
    world.configure(releases={"promote": "manual"})
    world.upload(RELEASE), world.upload(f"{B}/{whl('1.0')}")
    assert ("release.out", "1.0") not in told(world)
    for owner in (A, B):
        world.do("release", version="1.0", commit=owner)
        assert [e.commit for e in world.events if e.type == "release.out"] == [owner]
        assert ("build.listed", "stable") in told(world)


def test_a_held_file_and_a_yank(world):
    world.upload(f"{A}/{whl('1.0+npu')}")
    assert "'npu' is not a known variant" in world.events[0].reason
    assert told(world) == [("file.held", None)]
    world.upload(RELEASE), world.upload(f"{A}/{whl('1.0+cpu')}")
    ids = set()
    for _ in range(2):
        told(world)
        world.do("yank", version="1.0", reason="tell <!channel>\nnow")
        (event,) = world.events
        assert (event.type, event.files) == ("file.yanked", (whl("1.0+cpu"), whl("1.0")))
        assert not {"<", "\n"} & {*event.text}
        ids.add(event.id)
        told(world)
        world.do("unyank", version="1.0")
        assert told(world) == []
    assert len(ids) == 2


def test_unyanking_one_file_is_no_yank_of_the_rest(world):
    world.upload(RELEASE), world.upload(f"{A}/{whl('1.0+cpu')}")
    world.do("yank", commit=A)
    told(world)
    world.do("unyank", commit=A, file=whl("1.0"))
    assert told(world) == []


def test_no_repair_or_repeat_announces_anything_old(world):
    keys = [world.upload(key) for key in (dev(1), RELEASE, dev(2, "npu"))]
    told(world)
    world.notify(*keys)
    world.upload(dev(1))
    world.do("reindex", reread=True)
    for key in [key for key in world.store.objects if key.startswith("_state/commits/")]:
        del world.store.objects[key]
    world.do("reindex")
    world.do("sweep")
    assert told(world) == []


def test_a_bucket_that_is_taken_over_has_no_news():
    world = World()
    world.events = []
    world.put(dev(1)), world.put(RELEASE)
    world.do("reindex")
    assert (world.offered("stable"), told(world)) == ({RELEASE}, [])


@pytest.mark.parametrize("past", ["taken over", "state lost"])
def test_an_event_under_an_old_commit_announces_only_its_own_file(past):
    world, cpu, late = World(), f"{A}/{whl('1.0+cpu')}", f"{A}/{whl('1.0', ARM)}"

    def forget():
        for key in [key for key in world.store.objects if key.startswith("_state/commits/")]:
            del world.store.objects[key]

    for key in (RELEASE, cpu):
        world.put(key) if past == "taken over" else world.upload(key)
    world.clock.advance(days=400 if past == "taken over" else 2)
    world.events = []
    forget(), world.delete(cpu)
    assert told(world) == []
    forget(), world.upload(late)
    assert {(e.type, e.files) for e in world.events} == {("build.listed", (whl("1.0", ARM),))}


@pytest.mark.parametrize(("days", "is_news"), [(0, True), (10, False)])
def test_before_the_first_reindex_a_repair_announces_only_a_fresh_upload(days, is_news):
    world = World()
    world.events = []
    world.put(RELEASE)
    world.clock.advance(days=days)
    world.do("reindex", commit=A)
    assert bool(told(world)) == is_news


def test_a_receiver_that_takes_a_few_at_a_time_gets_each_event_once(world):
    taken, room = [], []

    def request(events):
        if not room:
            raise StoreError("429")
        taken.append(events[0].id), room.pop()
        return {}

    world.on_send = Sender(request)
    world.notify(*(world.put(f"{A}/{whl(v)}") for v in ("1.0", "1.0+cpu", "1.0+cu118")))
    for _ in range(4):
        room[:] = range(3)
        send_owed(world.index)
    assert (len(taken), len(set(taken)), notes(world)) == (10, 10, [])


def test_events_that_are_always_refused_block_no_others(world):
    taken, is_up = set(), False

    def request(events):
        (event,) = events
        if not is_up or event.listed_in == "commit" or event.commit != commit(5):
            return {event.id: "400"}
        taken.add(event.listed_in)
        return {}

    world.on_send = Sender(request)
    for n in range(1, 6):
        world.clock.advance(minutes=1)
        world.upload(dev(n))
    is_up = True
    for _ in range(20):
        world.clock.advance(hours=1)
        send_owed(world.index)
    assert (taken, len(notes(world))) == ({"nightly"}, 5)


@pytest.mark.parametrize("action", ["sweep", "reindex"])
def test_an_upload_whose_event_was_lost_is_news(world, action):
    def look_at_stable(events):
        assert world.offered("stable") == {RELEASE}

    world.on_send = look_at_stable
    world.put(RELEASE)
    world.do(action)
    assert ("release.out", "1.0") in told(world)
    assert notes(world) == []


def test_a_failure_to_send_holds_up_no_page_and_loses_no_event(world):
    def fail(events):
        raise StoreError("down")

    world.configure(nightly={"keep": 1})
    world.do("reindex")
    world.on_send = fail
    world.upload(dev(1)), world.upload(dev(2))
    assert world.offered("nightly") == {dev(2)}
    assert world.seen.metrics["EventsUnsent"] == [2, 2]
    world.do("sweep")
    world.on_send = None
    world.do("sweep")
    assert [e.commit for e in world.events if e.listed_in == "nightly"] == [commit(1), commit(2)]
    assert notes(world) == []


def test_events_that_nobody_takes_are_dropped_after_two_weeks(world):
    def fail(events):
        raise StoreError("down")

    world.on_send = fail
    world.upload(dev(1))
    world.clock.advance(days=15)
    send_owed(world.index)
    assert notes(world) == []
    assert "never sent" in world.seen.warnings[-1]


class DeathError(BaseException):
    pass


@pytest.mark.parametrize("work", ["upload", "yank"])
def test_a_death_at_any_request_loses_no_event_and_repeats_keep_their_ids(work):
    def attempt(last):
        world = World()
        world.events = []
        world.do("reindex")
        if work == "yank":
            world.upload(RELEASE)
        told(world), world.requests.clear()

        def die(*_):
            if len(world.requests) > last:
                raise DeathError

        world.before_request = die
        try:
            world.upload(RELEASE) if work == "upload" else world.do("yank", commit=A)
        except DeathError:
            world.before_request = None
            world.clock.advance(hours=1)
            world.do("sweep")
            return world, False
        return world, True

    whole, _ = attempt(1000)
    for last in range(len(whole.requests)):
        world, has_ended = attempt(last)
        is_done = work == "upload" or not world.offered("stable")
        assert not has_ended
        assert {e.id for e in world.events} == {e.id for e in whole.events if is_done}, last
        assert notes(world) == []


def test_a_retried_message_sends_at_once_what_the_dead_worker_owed(world):
    def fail(operation, key):
        if key == "nightly/vllm/index.html":
            raise StoreError("500")

    world.before_request = fail
    with pytest.raises(StoreError):
        world.upload(dev(1))
    world.before_request = None
    world.notify(dev(1))
    send_owed(world.index)
    assert told(world) == []
    send_owed(world.index, [commit(1)])
    assert ("build.listed", "nightly") in told(world)


def test_a_refused_note_is_put_again(world):
    def refuse_once(operation, key):
        if key.startswith("_state/news/"):
            world.before_request = None
            raise ConflictError("409")

    world.before_request = refuse_once
    world.upload(dev(1))
    assert ("build.listed", "nightly") in told(world)


def test_an_overwrite_is_news_under_its_commit_and_not_in_the_release(world):
    world.upload(RELEASE)
    told(world)
    world.upload(RELEASE, wheel_for(RELEASE, {"other": b"bytes"}))
    assert told(world) == [("build.listed", "commit")]


def test_events_cost_a_nightly_two_requests():
    counts = []
    for events in (None, []):
        world = World()
        world.events = events
        world.upload(dev(1)), world.upload(dev(2)), world.requests.clear()
        world.upload(dev(3))
        counts.append(Counter(operation for operation, _ in world.requests))
    assert counts[1] - counts[0] == {"put": 1, "delete": 1}
