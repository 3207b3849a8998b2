"""One bad object costs only its own commit. Lost decisions stop everything."""

import pytest

from lambda_indexer.errors import DeniedError, StateError, StoreError
from tests.support.builds import A, B, commit, dev, whl
from tests.support.world import World

RELEASE = f"{A}/{whl('1.0')}"
RIVAL = f"{B}/{whl('1.0')}"
OWNERS_STATE = f"_state/commits/{A}.json"
DECISIONS = "_state/decisions.json"


def deny(world, denied, error=DeniedError):
    def refuse(_, key):
        if key == denied:
            raise error(f"{key} is denied")

    world.before_request = refuse


@pytest.mark.parametrize("what", ["wheel", "state", "page"])
def test_reindex_verify_and_prune_go_past_it_and_the_sweep_tries_again(world, what):
    world.configure(nightly={"keep": 1})
    keys = [world.put(dev(n)) for n in range(60)]
    bad = min(keys)[:40]
    where = {"wheel": min(keys), "state": f"_state/commits/{bad}.json", "page": f"{bad}/index.html"}
    deny(world, where[what])
    assert world.do("reindex")["reindex"]["state"] == "finished"
    assert [key for key in keys if world.offered(key[:40]) != {key}] in ([], [min(keys)])
    assert world.offered("nightly") == {dev(59)}
    assert world.do("status")["unreadable"] == [bad]
    verified = world.do("verify")
    assert not verified["ok"]
    assert bad in str(verified)
    assert world.do("prune", older_than_days=0)["commits"] >= 58
    world.clock.advance(days=10)
    world.do("sweep")
    world.before_request = None
    world.do("sweep")
    assert world.do("status")["unreadable"] == []
    world.assert_equals_fresh_reindex()


def test_a_prune_goes_past_a_wheel_that_it_may_not_delete(world):
    world.configure(nightly={"keep": 1})
    world.notify(*(world.put(dev(n)) for n in range(4)))
    deny(world, dev(1))
    reply = world.do("prune", older_than_days=0, confirm=True)
    assert reply["spared"] == {"linked": 1, "unreadable": 1}
    assert [n for n in range(4) if world.offered(commit(n))] == [1, 3]


def test_a_passing_fault_fails_a_part_only_after_its_other_commits(world):
    keys = [world.put(dev(n)) for n in range(60)]
    deny(world, min(keys), StoreError)
    with pytest.raises(StoreError):
        world.do("reindex")
    assert [key for key in keys if not world.offered(key[:40])] == [min(keys)]


SPOILT = {
    "archived": lambda world, key: world.store.archive(key),
    "revision": lambda w, key: w.put(
        key, w.read(key).replace(b'"revision":1', b'"revision":1e999')
    ),
    "format": lambda world, key: world.put(
        key, world.read(key).replace(b'"format":3', b'"format":99')
    ),
}


@pytest.mark.parametrize("how", SPOILT)
def test_one_commits_state_does_not_freeze_nightly(world, how):
    world.configure(nightly={"keep": 1})
    world.notify(*(world.put(dev(n)) for n in range(4)))
    world.do("reindex")
    key = f"_state/commits/{commit(1)}.json"
    SPOILT[how](world, key)
    spoilt = None if how == "revision" else world.store.objects[key]
    world.do("exclude", versions=">=0.1.dev2")
    # Damage is rebuilt from the wheel. The other two are left alone.
    assert world.offered("nightly") == {dev(0 if spoilt else 1)}
    assert world.do("sweep")["skipped"] == ([commit(1)] if spoilt else [])
    assert world.do("reindex")["reindex"]["state"] == "finished"
    assert spoilt in (None, world.store.objects[key])


def test_a_commit_whose_state_cannot_be_read_can_still_be_excluded(world):
    world.upload(dev(1)), world.upload(dev(2))
    deny(world, f"_state/commits/{commit(2)}.json")
    reply = world.do("exclude", commit=commit(2))
    assert world.offered("nightly") == {dev(1)}
    assert not reply["ok"]
    assert f"{commit(2)} is skipped" in reply["warning"]


@pytest.mark.parametrize("lost", ["_state/decisions", "_state/"])
def test_lost_decisions_stop_the_work_until_restored_or_given_up(world, lost):
    world.upload(RELEASE)
    world.do("yank", commit=A)
    saved, before = world.read(DECISIONS), world.pages()
    world.store.objects = {k: v for k, v in world.store.objects.items() if not k.startswith(lost)}
    for work in (
        lambda: world.upload(RELEASE),
        lambda: world.do("sweep"),
        lambda: world.do("reindex"),
        lambda: world.do("retire", variant="cpu"),
    ):
        with pytest.raises(
            StateError, match=r"is gone.*previous object version.*delete _decisions"
        ):
            work()
    assert world.pages() == before
    world.put(DECISIONS, saved)
    world.do("reindex")
    assert world.offered("stable") == set()
    del world.store.objects[DECISIONS], world.store.objects["_decisions.txt"]
    world.do("reindex")
    assert world.offered("stable") == {RELEASE}


def test_an_index_that_had_no_decisions_carries_on(world):
    world.upload(RELEASE)
    world.store.objects = {k: v for k, v in world.store.objects.items() if "_state/" not in k}
    world.upload(dev(1))
    assert world.offered("nightly") == {dev(1)}


def test_the_sweep_puts_the_evidence_back(world):
    world.do("retire", variant="cpu")
    del world.store.objects["_decisions.txt"]
    world.do("sweep")
    assert world.read("_decisions.txt")


@pytest.mark.parametrize(("time", "problem"), [("2026-01-01", None), ("soon", "'soon' is not a")])
def test_a_time_typed_into_the_decisions(world, time, problem):
    world.upload(RELEASE)
    world.do("yank", commit=A)
    world.do("reindex")
    stored = world.do("status")["changes"][0]["time"]
    world.put(
        DECISIONS, b"\xef\xbb\xbf" + world.read(DECISIONS).replace(stored.encode(), time.encode())
    )
    if problem:
        with pytest.raises(StateError, match=problem):
            world.do("sweep")
    else:
        assert world.do("sweep")["listing"] == "done"


@pytest.mark.parametrize("is_restored", [True, False])
def test_a_release_keeps_its_owner_while_that_commits_state_is_archived(world, is_restored):
    world.upload(RELEASE), world.upload(RIVAL), world.upload(RELEASE)
    world.do("reindex")
    warm = world.store.objects[OWNERS_STATE]
    world.store.archive(OWNERS_STATE)
    assert world.do("sweep")["skipped"] == [A]
    assert "is archived. Restore it" in world.seen.warnings[-1]
    world.do("reindex")
    assert world.offered("stable") == world.offered("1.0") == {RELEASE}
    if is_restored:
        world.store.objects[OWNERS_STATE] = warm
    else:
        del world.store.objects[OWNERS_STATE]
    assert world.do("sweep")["skipped"] == []
    assert world.offered("stable") == {RELEASE if is_restored else RIVAL}


@pytest.mark.parametrize("trouble", ["pending", "denied"])
def test_a_decision_tells_its_effects_whatever_became_of_the_commit(trouble):
    def effects(has_trouble):
        world = World()
        world.upload(RELEASE), world.put(RIVAL)
        if not has_trouble or trouble == "denied":
            world.notify(RIVAL)
        if trouble == "pending":
            return world.do("release", version="1.0", commit=B)["effects"]
        deny(world, OWNERS_STATE if has_trouble else None)
        return world.do("exclude", commit=A)["effects"]

    assert effects(True) == effects(False) != []


@pytest.mark.parametrize("stray", [f"nightly/{whl('1.0.0.dev0')}", "nightly/old/index.html"])
def test_a_denied_stray_does_not_stop_nightly(world, stray):
    world.put(dev(1)), world.put(stray, b"someone else's")
    deny(world, stray)
    assert world.do("reindex")["reindex"]["state"] == "finished"
    world.upload(dev(2))
    world.do("sweep")
    assert world.offered("nightly") == {dev(1), dev(2)}
    assert world.read(stray) == b"someone else's"
    assert any(f"{stray} is left as it is" in each for each in world.seen.warnings)


def test_a_denied_copy_of_its_own_goes_once_it_may(world):
    world.configure(copies=True)
    copy = "nightly/" + world.upload(dev(1)).rpartition("/")[2]
    deny(world, copy)
    world.upload(dev(2))
    assert not world.do("verify")["ok"]
    world.before_request = None
    world.upload(dev(3))
    assert world.read(copy) is None


def test_an_operator_is_told_of_a_denied_page_that_should_have_gone(world):
    world.upload(RELEASE)
    deny(world, "1.0/vllm/index.html")
    assert "1.0/vllm/index.html is denied" in world.do("exclude", commit=A)["warning"]


def test_archived_decisions_stop_the_work_unless_they_are_provably_empty(world):
    world.upload(dev(1))
    world.do("reindex")
    world.store.archive(DECISIONS)
    world.upload(dev(2))
    world.do("exclude", commit=commit(1))
    assert world.offered("nightly") == {dev(2)}
    world.store.archive(DECISIONS)
    del world.store.objects["_decisions.txt"]  # as just after an upgrade
    with pytest.raises(StateError, match="is archived"):
        world.upload(dev(3))


def spoil(world, key, how):
    if how == "denied":
        deny(world, key)
    else:
        SPOILT[how](world, key)


@pytest.fixture
def filled(world):
    world.configure(nightly={"keep": 1})
    world.notify(*map(world.put, [RELEASE, RIVAL, dev(1), dev(2)]))
    world.do("reindex")
    return world


@pytest.mark.parametrize("how", ["archived", "denied"])
def test_verify_and_a_dry_run_report_a_bad_landing_page(filled, how):
    spoil(filled, "index.html", how)
    for reply in (filled.do("verify"), filled.do("reindex", dry_run=True)):
        assert "the landing page" in reply["unreadable"]["examples"][0]


@pytest.mark.parametrize(
    ("key", "how"),
    [
        ("_state/reindex.json", "denied"),
        ("_state/reindex.json", "format"),
        ("_state/channels/stable.json", "denied"),
        ("_state/channels/stable.json", "format"),
        ("index.html", "denied"),
    ],
)
def test_a_dev_upload_goes_past_a_bad_object_that_nightly_does_not_need(filled, key, how):
    good = filled.store.objects[key]
    spoil(filled, key, how)
    filled.upload(dev(3))
    assert filled.offered("nightly") == {dev(3)}
    assert key in filled.seen.warnings[-1]
    assert filled.seen.metrics["CommitsSkipped"]
    filled.store.objects[key], filled.before_request = good, None
    filled.do("sweep")
    filled.assert_equals_fresh_reindex()


@pytest.mark.parametrize("key", ["_state/channels/1.0.json", "_state/parts/1/all.json"])
def test_a_versions_archived_state_spares_only_its_commits_from_a_prune(filled, key):
    filled.store.archive(key)
    assert filled.do("prune", older_than_days=0, confirm=True)["examples"] == [commit(1)]


def test_verify_reports_lost_marks_and_a_reindex_puts_them_back(filled):
    marks = {key for key in filled.store.objects if key.startswith("_state/marks/")}
    for key in marks:
        del filled.store.objects[key]
    found = filled.do("verify")
    assert found["damaged_state"]["count"] == sum(
        "/marks/_" not in key or "/_built/" in key for key in marks
    )
    assert f"builds/ does not show {commit(1)} as it is" in found["stale_pages"]["examples"]
    filled.do("reindex")
    assert filled.do("verify")["ok"]
    filled.do("exclude", commit=commit(2))
    assert filled.offered("nightly") == {dev(1)}


def test_a_dry_run_foresees_no_change_from_an_owners_denied_state(filled):
    filled.notify(*(filled.put(dev(n)) for n in range(3, 60)))
    deny(filled, OWNERS_STATE)
    replies = [filled.do("reindex", dry_run=True, seconds=0)]
    while cursor := replies[-1]["cursor"]:
        replies.append(filled.do("reindex", dry_run=True, seconds=0, cursor=cursor))
    assert A not in str(replies[-1]["unreadable"])
    assert sum(reply["unreadable"]["count"] for reply in replies) == 1
    assert not any(
        reply[kind]["count"] for reply in replies for kind in ("replace", "swapped_files")
    )
