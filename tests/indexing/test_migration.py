"""A bucket of format 1 moves to today's format."""

import re
from functools import cache

import pytest

from lambda_indexer.errors import DeniedError, StoreError
from lambda_indexer.pages.links import file_links
from lambda_indexer.storage.state.documents import FORMAT
from tests.support.builds import B, commit, dev
from tests.support.stored import opened
from tests.support.world import WRITES


@cache
def content(key, body):
    return file_links(key, body) if key.endswith(".html") else unsealed(body)


def unsealed(body):
    return re.sub(rb"_sealed/([0-9a-f]{40})/[0-9a-f]{64}/", rb"\1/", body)


def served(world):
    """Each page's links to files, each `metadata.json`, and the copies."""
    return {
        key: content(key, stored.body)
        for key, stored in world.store.objects.items()
        if re.fullmatch(r"(?!_state|_sealed|builds).+/(index\.html|metadata\.json|.*\.whl)", key)
    }


def formats(world):
    keys = [key for key in world.store.objects if re.match("_state/(commits|channels)/", key)]
    return {world.json(key)["format"] for key in keys}


@pytest.mark.parametrize(("bucket", "first"), [("short", 3), ("long_no_project", 14)])
def test_it_serves_the_same_at_every_step_and_reads_no_wheel(bucket, first):
    world = opened(f"format_1_{bucket}")
    before = served(world)
    assert world.do("verify")["unlisted"]["count"] == 0
    assert world.do("status")["nightly"][0]["commit"] == commit(first)

    def watch(*_):
        assert served(world) == before

    world.before_request = watch
    world.notify(dev(first))
    world.do("reindex")
    assert formats(world) == {FORMAT}
    assert world.wheel_reads() == []
    assert world.do("status")["warnings"] == []


@pytest.mark.slow
def test_it_may_be_cut_off_at_any_write():
    whole = opened("format_1_short_no_project")
    before = served(whole)
    whole.do("reindex")
    assert len(whole.writes()) > 30
    for cut in range(len(whole.writes())):
        world = opened("format_1_short_no_project")

        def die(operation, _, world=world, cut=cut):
            if operation in WRITES and len(world.writes()) > cut:
                raise StoreError("cut off")

        world.before_request = die
        with pytest.raises(StoreError):
            world.do("reindex")
        assert served(world) == before
        world.before_request = None
        world.do("exclude", commit=commit(2))
        assert world.offered("nightly") == {dev(0), dev(1)}
        world.do("include", commit=commit(2))
        world.do("reindex")
        assert world.pages() == whole.pages()
        assert world.wheel_reads() == []


@pytest.mark.parametrize(
    ("payload", "folder", "expected"),
    [
        ({"action": "exclude", "versions": ">=0.1.dev2"}, "nightly", {dev(0), dev(1)}),
        ({"action": "unretire", "variant": "xpu"}, "nightly/xpu", {dev(4, "xpu")}),
    ],
)
@pytest.mark.parametrize("is_split", [False, True])
def test_what_format_1_let_go_is_found_before_any_reindex(payload, folder, expected, is_split):
    world = opened("format_1_long")
    if is_split:
        world.notify(dev(39))
    world.do(**payload)
    assert world.offered(folder) == expected


def test_the_first_upload_reads_only_the_commits_that_nightly_held():
    world = opened("format_1_long")
    world.upload(dev(40))
    assert not [key for _, key in world.requests if commit(10) in key]
    assert "Until a whole reindex" in world.do("status")["warnings"][1]
    assert "release has changed" in world.do("sweep")["reason"]


@pytest.mark.parametrize("bucket", ["format_1_short", "format_1_short_no_project"])
def test_a_commit_whose_state_cannot_be_read_stays_listed(bucket):
    world = opened(bucket)
    before = served(world)
    unreadable = {f"_state/commits/{each}.json" for each in (B, commit(2))}

    def refuse(_, key):
        if key in unreadable:
            raise DeniedError(f"{key} is denied")

    world.before_request = refuse
    assert world.do("reindex")["reindex"]["skipped"] == sorted([B, commit(2)])
    assert served(world) == before
    world.before_request = None
    world.do("sweep")
    assert world.do("verify")["ok"]


def test_a_skipped_version_starts_another_reindex_only_once_it_is_mended():
    world = opened("format_1_short")

    def refuse(_, key):
        if key == "_state/parts/1/all.json":
            raise DeniedError(f"{key} is denied")

    world.before_request = refuse
    assert "1.0" in world.do("sweep")["reindex"]["skipped"]
    assert "reindex" not in world.do("sweep")
    world.before_request = None
    assert world.do("sweep")["reindex"]["skipped"] == []
    assert "reindex" not in world.do("sweep")
