"""A release's files are copied where CI cannot change them."""

import hashlib
from collections import Counter
from urllib.parse import unquote

import pytest

from lambda_indexer.errors import DeniedError, OutOfTimeError
from lambda_indexer.indexing import sealing
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from tests.support.builds import ARM, A, B, dev, wheel_for, whl, with_metadata
from tests.support.sources import upload_sdist
from tests.support.stored import opened
from tests.support.world import World

KEY = f"{A}/{whl('1.0')}"
RELEASED, NEWER = f"{B}/{whl('1.0')}", f"{'d' * 40}/{whl('7.0')}"  # in the stored buckets, and not
REBUILT = with_metadata(KEY, b"Name: vllm\nVersion: 1.0\nSummary: rebuilt\n")


def seal_for(key, body=None):
    digest = hashlib.sha256(body or wheel_for(key)).hexdigest()
    return f"_sealed/{key[:40]}/{digest}/{key[41:]}"


def served(world, folder="stable", project="vllm"):
    """The keys that a page links to."""
    files = world.json(f"{folder}/{project}/index.json")["files"]
    return [unquote(file["url"]).lstrip("./") for file in files]


def released(world):
    """Every byte that a release's users can get, but for the commit's own."""
    objects = world.store.objects.items()
    return {k: o.body for k, o in objects if k.startswith(("stable/", "1.0/", "_sealed/"))}


def lose_state(world):
    for key in [key for key in world.store.objects if key.startswith("_state/")]:
        if key != "_state/decisions.json":
            del world.store.objects[key]


def test_a_release_links_to_its_seal_and_the_commit_to_the_upload(world):
    world.upload(KEY)
    assert served(world) == served(world, "1.0") == [seal_for(KEY)]
    assert served(world, A) == [KEY]
    assert world.read(seal_for(KEY)) == world.read(KEY)
    assert world.read(f"{seal_for(KEY)}.metadata") == world.read(f"{KEY}.metadata")
    assert "immutable" in world.store.head(seal_for(KEY)).headers.cache_control


def test_a_companion_a_source_archive_and_a_links_file_are_sealed_too():
    world = World(sdists=True, link_hosts=["files.example.com"])
    url = f"https://files.example.com/{whl('3', project='triton')}"
    keys = [
        world.upload(f"{A}/{whl('2.9', project='torch')}"),
        upload_sdist(world, f"{A}/vllm-1.0.tar.gz"),
        world.upload(f"{A}/links.txt", url.encode()),
        world.upload(KEY),
    ]
    assert all(seal_for(key, world.read(key)) in world.store.objects for key in keys)
    before = released(world)
    world.upload(f"{A}/links.txt", url.replace("3", "4").encode())
    assert released(world) == before


def test_a_nightly_or_a_rival_is_not_sealed(world):
    for key in (KEY, f"{B}/{whl('1.0')}", dev(1)):
        world.upload(key)
    assert {key[8:48] for key in world.store.objects if key.startswith("_sealed/")} == {A}


@pytest.mark.parametrize("body", [REBUILT, b"truncated"])
def test_an_overwrite_changes_nothing_of_the_release_and_is_reported(body):
    world = World(copies=True)
    world.upload(KEY, branch="v1.0")
    before = released(world)
    world.upload(KEY, body, branch="v1.0", **{"commit-time": "2025-01-01T00:00:00Z"})
    assert released(world) == before
    assert f"1.0/{whl('1.0')}" in before
    assert world.do("status", commit=A)["files"][0]["differs_from_release"]
    assert "differs from the release" in world.do("status")["warnings"][0]
    assert "differs from the release" in world.json(f"{A}/index.json")["_notices"][0]
    assert world.seen.metrics["WheelsUnlikeRelease"] == [1]
    assert world.do("verify")["ok"]


@pytest.mark.parametrize("body", [REBUILT, b"truncated", None])
def test_the_oldest_seal_outlasts_the_loss_of_all_state(world, body):
    world.upload(KEY)
    before = released(world)
    world.upload(KEY, body)
    lose_state(world)
    world.do("reindex")
    assert released(world) == before


def test_replace_seals_what_is_there_now_and_the_old_url_keeps_its_bytes(world):
    world.upload(KEY)
    world.put(KEY, REBUILT)
    assert world.do("release", version="1.0", commit=A)["effects"] == []
    assert served(world) == [seal_for(KEY)]
    effects = world.do("release", version="1.0", commit=A, replace=True)["effects"]
    assert {(each["channel"], each["change"]) for each in effects} == {
        ("1.0", "changed hash"),
        ("stable", "changed hash"),
    }
    assert served(world) == [seal_for(KEY, REBUILT)]
    assert world.read(seal_for(KEY)) == wheel_for(KEY)
    lose_state(world)
    world.do("reindex")
    assert served(world) == [seal_for(KEY, REBUILT)]


def test_replace_can_go_back_and_leaves_another_version_of_the_commit_alone(world):
    other = f"{A}/{whl('1.0rc1')}"
    for key in (KEY, other):
        world.upload(key)
        world.upload(key, wheel_for(key, {"more": b""}))
    world.do("release", version="1.0", commit=A, replace=True)
    world.upload(KEY)
    world.do("release", version="1.0", commit=A, replace=True)
    assert served(world) == [seal_for(KEY)]
    assert served(world, "1.0rc1") == [seal_for(other)]


def test_deleting_the_upload_withdraws_the_seal_of_the_same_bytes(world):
    world.delete(world.upload(KEY))
    assert released(world) == {}
    assert seal_for(KEY) in world.invalidated


@pytest.mark.parametrize("body", [REBUILT, b"truncated"])
def test_a_seal_of_other_bytes_stays_when_the_upload_is_deleted(world, body):
    world.upload(KEY)
    world.delete(world.upload(KEY, body))
    assert world.listed("stable") == set()
    assert world.read(seal_for(KEY)) == wheel_for(KEY)


def test_a_lifecycle_rule_that_takes_the_upload_leaves_the_seal(world):
    del world.store.objects[world.upload(KEY)]
    reconcile(world.index, Scope.of_events([KEY], [KEY])).or_raise()
    assert world.listed("stable") == set()
    assert world.read(seal_for(KEY)) == wheel_for(KEY)


def test_no_copy_is_begun_that_the_function_would_not_outlive(world, monkeypatch):
    monkeypatch.setattr(sealing, "_BYTES_A_SECOND", 1)
    world.scheduler.left = 200
    with pytest.raises(OutOfTimeError):
        world.upload(KEY)
    assert released(world) == {}
    world.scheduler.left = 800
    world.notify(KEY)
    assert served(world) == [seal_for(KEY)]


def test_a_config_that_ignores_source_archives_withdraws_no_seal():
    world = World(sdists=True)
    world.upload(KEY)
    archive = upload_sdist(world, f"{A}/vllm-1.0.tar.gz")
    world.configure()
    world.do("reindex")
    assert seal_for(archive, world.read(archive)) in world.store.objects


@pytest.mark.parametrize("etags_are_md5", [True, False])
def test_a_store_that_ignores_the_source_condition_seals_no_other_bytes(etags_are_md5, monkeypatch):
    world = World(etags_are_md5)
    copy = world.store.copy

    def copy_a_later_upload(source, etag, *rest):
        monkeypatch.undo()
        world.put(KEY, REBUILT)
        copy(source, world.store.head(source).entry.etag, *rest)
        world.put(KEY)

    monkeypatch.setattr(world.store, "copy", copy_a_later_upload)
    world.upload(KEY)
    assert served(world) == [seal_for(KEY)]
    assert world.read(seal_for(KEY)) == wheel_for(KEY)


@pytest.mark.parametrize("ending", ["", ".metadata"])
@pytest.mark.parametrize("harm", ["delete", "overwrite"])
def test_verify_finds_a_harmed_seal_and_reindex_mends_it(world, harm, ending):
    world.upload(KEY)
    before = released(world)
    del world.store.objects[seal_for(KEY) + ending]
    if harm == "overwrite":
        world.put(seal_for(KEY) + ending, b"something else")
    assert not world.do("verify")["ok"]
    world.do("reindex")
    assert released(world) == before
    assert world.do("verify")["ok"]


def test_a_lost_seal_is_not_made_of_other_bytes_until_an_operator_says_so(world):
    world.upload(KEY)
    world.upload(KEY, REBUILT)
    del world.store.objects[seal_for(KEY)]
    world.do("reindex")
    assert world.listed("stable") == set()
    assert "its seal is gone" in world.do("verify")["unreadable"]["examples"][0]
    world.do("release", version="1.0", commit=A, replace=True)
    assert served(world) == [seal_for(KEY, REBUILT)]


def test_an_archived_upload_stays_released_and_an_archived_seal_does_not(world):
    world.store.archive(world.upload(KEY))
    world.notify(KEY)
    assert served(world) == [seal_for(KEY)]
    world.store.archive(seal_for(KEY))
    world.notify(KEY)
    assert world.listed("stable") == set()


def test_a_prune_takes_no_commit_with_a_seal(world):
    for key in (KEY, f"{B}/{whl('1.0')}"):
        world.upload(key)
    world.do("exclude", commit=A)
    world.do("include", commit=A)
    for key in [key for key in world.store.objects if "/_kept/" in key]:
        del world.store.objects[key]
    assert world.do("prune", older_than_days=0, confirm=True)["commits"] == 0


def deny(world, is_denied):
    def check(operation, key):
        if is_denied(operation, key):
            raise DeniedError(key)

    world.before_request = check


def test_a_role_that_may_not_seal_unlists_nothing():
    world = opened("format_2")
    world.upload(NEWER)
    before = world.listed("stable")
    assert RELEASED in before
    deny(world, lambda operation, key: operation == "copy" and key.startswith("_sealed/"))
    with pytest.raises(DeniedError, match="must be allowed to write under _sealed/"):
        world.notify(RELEASED)
    assert world.listed("stable") == before


def test_a_file_that_cannot_be_sealed_holds_up_no_other():
    world = World(releases={"promote": "manual"})
    other = f"{A}/{whl('1.0', ARM)}"
    world.notify(world.put(KEY), world.put(other))
    deny(world, lambda operation, key: operation in ("copy", "read") and key.endswith(whl("1.0")))
    world.do("release", version="1.0", commit=A)
    assert world.listed("stable") == {other}
    world.before_request = None
    world.do("reindex", commit=A)
    assert world.listed("stable") == {KEY, other}


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_an_older_bucket_is_sealed_by_its_reindex_and_its_old_urls_stay(name):
    world = opened(name)
    body = world.read(RELEASED)
    dry = world.do("reindex", dry_run=True)
    world.do("reindex")
    assert served(world, "1.0") == [seal_for(RELEASED, body)]
    seals = (e for e in world.store.entries("_sealed/") if not e.key.endswith(".metadata"))
    assert dry["bytes_to_seal"] == sum(entry.size for entry in seals)
    assert world.read(RELEASED) == world.read(seal_for(RELEASED, body)) == body
    assert world.wheel_reads() == []


def test_before_that_reindex_a_new_release_seals_only_itself():
    world = opened("format_2")
    world.upload(NEWER)
    assert [key for key in served(world) if key.startswith("_sealed/")] == [seal_for(NEWER)]
    assert RELEASED in served(world)


def test_the_requests_of_a_releases_upload(world):
    for key in (dev(1), f"{B}/{whl('0.9')}"):
        world.upload(key)
    world.requests.clear()
    world.upload(KEY)
    assert Counter(operation for operation, _ in world.requests) == {
        "get": 26,
        "entries": 22,
        "head": 4,
        "read": 1,
        "copy": 1,
        "put": 42,
    }


@pytest.mark.parametrize("is_overwritten", [True, False])
def test_deleting_an_archived_upload_takes_its_seal_only_if_it_has_those_bytes(
    world, is_overwritten
):
    seal = seal_for(world.upload(KEY))
    if is_overwritten:
        world.put(KEY, REBUILT)
    world.store.archive(KEY)
    world.notify(KEY)
    world.delete(KEY)
    assert (seal in world.store.objects) == is_overwritten


def test_a_broken_upload_whose_branch_could_not_be_read_is_asked_again(world):
    world.upload(dev(1), b"broken")
    deny(world, lambda _, key: key == dev(1))
    world.upload(dev(1), b"broken", branch="main")
    world.before_request = None
    world.do("sweep")
    assert world.json("builds/index.json")["builds"][0]["branch"] == "main"


def test_a_rivals_own_page_is_the_same_once_it_is_sealed(world):
    world.upload(KEY)
    rival = world.upload(f"{B}/{whl('1.0')}")
    before = world.read(f"{B}/index.html")
    world.delete(KEY)
    assert seal_for(rival) in world.store.objects
    assert world.read(f"{B}/index.html") == before
