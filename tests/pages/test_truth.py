"""The picker gives no command that surprises, and its address and history hold. In Chromium."""

import hashlib

import pytest
from playwright.sync_api import expect

from tests.pages.picker import offered, pick
from tests.pages.showcase import EXCLUDED, NEWEST, OLDER
from tests.pages.static import static_site
from tests.support.builds import ARM, A, B, commit, dev, whl

CP311 = "cp311-cp311-manylinux1_x86_64"


@pytest.fixture
def url(world):
    with static_site(world) as url:
        yield url


def test_an_excluded_commit_gets_a_command_only_when_the_reader_insists(visit, site):
    page = visit(f"{site}/?commit={EXCLUDED[:9]}")
    assert pick(page) == ""
    assert "excluded from nightly and releases: it crashes" in page.inner_text("#notes")
    page.get_by_role("button", name="Install it anyway").click()
    assert f"/{EXCLUDED}/" in pick(page)
    assert "it crashes" in page.inner_text("#notes")


def test_so_does_a_version_in_an_excluded_range(visit, world, url):
    world.upload(dev(1)), world.upload(dev(2))
    world.do("exclude", versions="<0.1.dev2", reason="too slow")
    page = visit(f"{url}/?commit={commit(1)}")
    assert pick(page) == ""
    assert "too slow" in page.inner_text("#notes")
    assert f"/{commit(2)}/" in pick(page, commit=commit(2))
    page.goto(f"{url}/{commit(1)}/")
    expect(page.locator(".alert")).to_have_text(
        "It is excluded from nightly and releases, as are all of <0.1.dev2: too slow"
    )
    page.goto(f"{url}/{commit(2)}/", wait_until="networkidle")
    expect(page.locator(".alert")).to_have_count(0)
    script = world.read(f"{commit(1)}/index.html").partition(b"<script>")[2]
    assert b"<" not in script.partition(b"</script>")[0]


def test_a_search_for_a_variant_that_the_build_lacks_says_so(visit, world, url):
    world.upload(f"{A}/{whl('1.1')}")
    page = visit(f"{url}/")
    pick(page, commit="vllm 1.1+cpu")
    assert "1.1+cpu is not on offer here, so this is for cu129" in page.inner_text("#notes")


def test_a_shared_nightly_keeps_its_build_for_another_machine(visit, world, url):
    world.upload(dev(1)), world.upload(dev(1, tag=ARM))
    page = visit(f"{url}/")
    pick(page, installer="pip")
    world.upload(dev(2)), world.upload(dev(2, tag=ARM))
    page = visit(page.url)
    assert f"/{commit(1)}/" in pick(page, platform="Linux aarch64")
    page.get_by_role("button", name="Take the newest").click()
    assert f"/{commit(2)}/" in pick(page)


def test_a_yanked_machine_or_variant_stays_the_preset_and_says_why(visit, world, url):
    for name in (whl("1.0"), whl("1.0", ARM), whl("1.0+cpu")):
        world.upload(f"{A}/{name}")
    world.do("yank", commit=A, file=whl("1.0"), reason="it leaks")
    page = visit(f"{url}/")
    assert pick(page) == ""
    assert "The wheel for Linux x86_64 is yanked: it leaks" in page.inner_text("#status")
    assert "vllm===1.0" in pick(page, platform="Linux aarch64")
    world.do("yank", commit=A, file=whl("1.0", ARM))
    assert pick(visit(f"{url}/")) == ""


def test_a_page_that_was_left_open_gives_todays_nightly(visit, world, url):
    world.configure(nightly={"keep": 1})
    for key in (f"{A}/{whl('1.0')}", dev(1), dev(1, tag=ARM)):
        world.upload(key)
    page = visit(f"{url}/")
    pick(page)
    world.upload(dev(2))
    assert f"/{commit(2)}/" in pick(page, channel="nightly")
    assert page.is_checked('[value="Linux x86_64"]')


def test_a_stale_slot_is_told_of_when_it_is_picked(visit, world, url):
    world.upload(dev(1, "cpu"))
    for n in (2, 3):
        world.clock.advance(days=4)
        world.upload(dev(n))
    page = visit(f"{url}/")
    pick(page)
    assert page.inner_text("#notes") == ""
    assert f"/{commit(1)}/" in pick(page, variant="cpu")
    assert "The cpu nightly of vllm is stale" in page.inner_text("#notes")


def test_nightly_presets_the_newest_build_that_fits_and_shows_its_hash(visit, world, url):
    world.upload(dev(1, tag=CP311)), world.upload(dev(2))
    page = visit(f"{url}/")
    for choices in ({}, {"python": "3.11"}):
        assert f"/{commit(2)}/" in pick(page, **choices)
        assert page.inner_text("#status samp") == hashlib.sha256(world.read(dev(2))).hexdigest()
    assert pick(visit(page.url)) == pick(page)


def test_back_returns_to_each_earlier_choice(visit, site):
    page = visit(f"{site}/")
    lines = [pick(page), pick(page, variant="cpu"), pick(page, channel="nightly")]
    page.locator("#commit").press_sequentially(OLDER[:8])
    assert f"/{OLDER}/" in pick(page)
    for line in reversed(lines):
        page.go_back()
        expect(page.locator("#command")).to_have_text(line)
    assert page.input_value("#commit") == ""


def test_an_address_gives_the_same_command_much_later(visit, world, url):
    world.configure(nightly={"keep": 1})
    for key in (f"{A}/{whl('1.0')}", f"{B}/{whl('1.1rc1')}", dev(1), dev(2)):
        world.upload(key)
    page, shared = visit(f"{url}/"), {}
    for choices in (
        {"installer": "pip"},
        {"channel": "nightly"},
        {"commit": commit(1)[:5]},
        {"commit": "1.1rc1"},
    ):
        line = pick(page, **choices)
        shared[page.url] = line
    assert len({*shared.values()} - {""}) == 4
    for n in range(3, 15):
        world.upload(dev(n)), world.upload(f"{commit(f'r{n}')}/{whl(f'2.{n}')}")
    for address, line in shared.items():
        assert pick(visit(address)) == line
    page = visit([*shared][1])
    page.get_by_role("button", name="Take the newest").click()
    assert f"/{commit(14)}/" in pick(page)

    pick(page, channel="release")
    assert "1.0" not in offered(page, "version")
    page.get_by_role("button", name="Show older releases").click()
    assert offered(page, "version")[-2:] == ["1.1rc1", "1.0"]
    assert pick(page, version="1.1rc1").endswith("/1.1rc1/cu129/")


def test_a_release_that_is_gone_gives_no_other_in_its_place(visit, site):
    page = visit(f"{site}/?channel=release&version=0.11.1")
    assert pick(page) == ""
    page.get_by_role("button", name="0.11.0").click()
    assert pick(page).endswith("/0.11.0/cu129/")


def test_taking_the_choice_that_stands_in_ends_its_note(visit, site):
    page = visit(f"{site}/?commit={NEWEST}&variant=rocm7.2")
    pick(page)
    assert "not on offer" in page.inner_text("#notes")
    page.click('[value="cu129"]')
    pick(page)
    assert "not on offer" not in page.inner_text("#notes")


def test_copied_ends_with_its_command(visit, site):
    page = visit(f"{site}/", permissions=["clipboard-write"])
    pick(page)
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    page.click("#result button")
    assert page.inner_text("#result button") == "Copied"
    page.evaluate("document.querySelector('[value=cpu]').click()")
    assert page.text_content("#result button") == "Copy"


def test_pull_requests_push_no_yank_out_of_the_notices(visit, world, url):
    world.upload(f"{A}/{whl('1.0rc1')}")
    world.do("yank", commit=A, reason="it leaks")
    for n in range(45):
        world.put(dev(n), branch=f"pull/{n}")
    world.do("reindex")
    expect(visit(f"{url}/").locator("#alerts")).to_contain_text("vllm 1.0rc1 is yanked: it leaks")
