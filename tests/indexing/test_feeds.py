"""The Atom feeds, read with feedparser."""

import feedparser
import pytest

from tests.support.builds import ARM, A, B, commit, dev, whl


def read(world, channel):
    headers = {"content-location": f"https://h.test/pip/{channel}/feed.xml"}
    headers["content-type"] = world.store.objects[f"{channel}/feed.xml"].headers.content_type
    feed = feedparser.parse(world.read(f"{channel}/feed.xml"), response_headers=headers)
    assert not feed.bozo, feed.bozo_exception
    assert feed.version == "atom10"
    return feed


def titles(world, channel):
    return [entry.title for entry in read(world, channel).entries]


def test_nightly_has_an_entry_for_each_commit_that_it_lists(world):
    world.configure(nightly={"keep": 2})
    for key in (dev(3), dev(1), dev(2), dev(3, "cpu"), dev(3, tag=ARM)):
        world.clock.advance(hours=1)
        world.upload(key)
    newest, older = read(world, "nightly").entries
    assert (newest.title, older.title) == ("vllm 0.1.dev3", "vllm 0.1.dev2")
    assert newest.link == f"https://h.test/pip/{commit(3)}/"
    assert newest.summary == f"Commit {commit(3)[:9]}, for cpu, cu129."
    assert newest.published_parsed < older.published_parsed < newest.updated_parsed


def test_projects_of_one_commit_share_an_entry_and_others_keep_theirs(world):
    world.configure(project=None)
    world.upload(f"{A}/{whl('9.dev1', project='kern')}")
    world.clock.advance(hours=1)
    world.upload(dev(1))
    world.upload(f"{commit(1)}/{whl('9.dev2', project='kern')}")
    assert [*map(sorted, (title.split(", ") for title in titles(world, "nightly")))] == [
        ["kern 9.dev2", "vllm 0.1.dev1"],
        ["kern 9.dev1"],
    ]
    world.assert_equals_fresh_reindex()


def test_stable_has_every_release_with_its_yank(world):
    for n in range(12):
        world.upload(f"{commit(n)}/{whl(f'1.{n}')}")
    world.upload(f"{B}/{whl('2.0rc1')}")
    ids = [entry.id for entry in read(world, "stable").entries]
    world.do("yank", version="1.0", reason="bad <b>nccl</b> & ]]>")
    entries = read(world, "stable").entries
    assert [entry.id for entry in entries] == ids
    assert len(set(ids)) == 12
    assert (entries[0].title, entries[0].link) == ("vllm 1.11", "https://h.test/pip/1.11/")
    assert entries[-1].title == "vllm 1.0 (has yanked files)"
    assert entries[-1].summary_detail.type == "text/plain"
    assert entries[-1].summary.endswith("vllm 1.0 is yanked: bad <b>nccl</b> & ]]>")


@pytest.mark.parametrize("subject", [{"version": "1.0"}, {"commit": A}])
def test_a_yank_updates_its_entry_and_no_other(world, subject):
    def updated():
        feed = read(world, "stable")
        return [each.updated for each in (feed.feed, *feed.entries)]

    world.upload(f"{A}/{whl('1.0')}"), world.upload(f"{B}/{whl('1.1')}")
    before = updated()
    world.clock.advance(days=3)
    world.do("yank", **subject)
    whole, other, yanked = updated()
    assert whole == yanked > other == before[1]
    world.clock.advance(days=1)
    assert not world.do("yank", **subject)["changed"]
    assert updated() == [whole, other, yanked]
    world.assert_equals_fresh_reindex()
    world.do("unyank", **subject)
    assert updated() == before


def test_a_new_address_changes_the_links_and_no_entrys_id(world):
    world.upload(dev(1))
    (before,) = read(world, "nightly").entries
    world.configure(url="https://wheels.example.com")
    world.do("reindex")
    (after,) = read(world, "nightly").entries
    assert (after.id, after.link) == (before.id, f"https://wheels.example.com/{commit(1)}/")


def test_pages_link_to_their_feed_and_it_goes_with_the_last_build(world):
    world.upload(dev(1))
    for folder, path in (("", ""), ("nightly/", "../"), ("nightly/cu129/vllm/", "../../../")):
        page = world.read(f"{folder}index.html").decode()
        assert 'rel="alternate" type="application/atom+xml"' in page
        assert f'href="{path}nightly/feed.xml"' in page
    world.delete(dev(1))
    assert world.read("nightly/feed.xml") is None
    assert b"nightly/feed.xml" not in world.read("index.html")
