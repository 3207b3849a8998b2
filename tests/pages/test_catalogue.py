"""The catalogue in real Chromium."""

import itertools
import random
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from lambda_indexer.rules.catalogue import Position
from lambda_indexer.text import size_caption
from tests.pages.picker import pick
from tests.pages.static import static_site
from tests.support.builds import ARM, commit, wheel_for, whl
from tests.support.world import World

PAGES, BUILDS_A_PAGE = 36, 3
COUNT = PAGES * BUILDS_A_PAGE
HELD, YANKED, EXCLUDED, PINNED, CANDIDATE, CPU_ON_ARM, CPU = range(1, 8)
OLDEST = COUNT - 1


def _commit(n):
    """Every third starts a page, so that few builds make many pages."""
    hashes = (commit((n, attempt)) for attempt in itertools.count())
    return next(h for h in hashes if Position("", h).starts_page == (n % BUILDS_A_PAGE == 0))


COMMITS = [_commit(n) for n in range(COUNT)]  # newest first


def day(n):
    """Every 13 days, so that some months start no page."""
    return str(date(2025, 12, 1) - timedelta(days=13 * n))


@pytest.fixture(scope="module")
def history():
    world = World(url="https://wheels.example.com")

    def put(n, name):
        metadata = {"commit-time": f"{day(n)}T12:00:00Z", "branch": "main"}
        key = f"{COMMITS[n]}/{name}"
        padding = {"padding": random.Random(0).randbytes(2000 if n else 4000)}
        world.put(key, wheel_for(key, padding), **metadata)

    for n in range(COUNT):
        put(n, whl("2.0rc1" if n == CANDIDATE else f"1.0.dev{COUNT - n}"))
    put(HELD, whl("1.0.dev0+npu"))
    put(CPU_ON_ARM, whl("1.0.dev0+cpu", ARM))
    put(CPU, whl("1.0.dev0+cpu"))
    put(CPU, whl("1.0.dev0", ARM))
    put(OLDEST, whl("1.0.dev0+xpu"))
    world.do("reindex")
    world.do("yank", commit=COMMITS[YANKED], reason="bad `nccl`")
    world.do("exclude", commit=COMMITS[EXCLUDED], reason="slow")
    world.do("exclude", versions="<1.0.dev3", channel="nightly", reason="too old")
    world.do("pin", commit=COMMITS[PINNED], reason="a paper cites it")
    return world


@pytest.fixture(scope="module")
def site(history):
    with static_site(history) as url:
        yield url


def listed(page):
    """The places in history of the builds in the table."""
    expect(page.locator('[aria-busy="true"]')).to_have_count(0)
    found = page.locator("#builds tbody").evaluate_all("all => all.map(x => x.dataset.commit)")
    return [COMMITS.index(each) for each in found]


def row(page, n):
    return page.locator(f'[data-commit="{COMMITS[n]}"]')


def test_a_row_says_all_that_is_known_of_its_build(visit, site, history):
    page = visit(f"{site}/builds/")
    size = size_caption(history.json("builds/index.json")["builds"][0]["size"])
    expect(row(page, 0).locator("td")).to_have_text(
        [
            *(COMMITS[0][:9], f"1.0.dev{COUNT} main", "2025-12-01 12:00", "cu129 Linux x86_64"),
            f"{size} +2.0 kB",
        ]
    )
    expect(row(page, HELD)).to_contain_text("held 1 file. Its page says why.")
    expect(row(page, YANKED)).to_contain_text(
        f"Every file of vllm 1.0.dev{COUNT - YANKED} is yanked: bad nccl"
    )
    expect(row(page, EXCLUDED)).to_contain_text("excluded from nightly and releases: slow")
    expect(row(page, PINNED)).to_contain_text("pinned a paper cites it")
    expect(page.get_by_text("too old")).to_have_text(
        "The versions <1.0.dev3 are excluded from nightly: too old"
    )


def test_without_javascript_a_link_leads_to_older_builds(visit, site):
    page = visit(f"{site}/builds/", java_script_enabled=False)
    for first in (0, 3, 6):
        expect(page.locator("#builds tbody").first).to_contain_text(COMMITS[first][:9])
        page.get_by_role("link", name="Older builds").click()
    page.get_by_role("link", name=COMMITS[9][:9]).click()
    expect(page).to_have_url(f"{site}/{COMMITS[9]}/")


def test_the_view_is_filled_from_further_pages(visit, site):
    page = visit(f"{site}/builds/")
    assert listed(page) == list(range(42))
    for _ in range(2):
        page.get_by_role("button", name="Older builds").click()
        listed(page)
    assert listed(page) == list(range(COUNT))
    assert page.inner_text("#progress") == f"{COUNT} builds in all."
    page.get_by_role("link", name=COMMITS[OLDEST][:9]).click()
    expect(page).to_have_url(f"{site}/{COMMITS[OLDEST]}/")


def test_an_older_page_starts_at_itself_and_filters_the_whole_catalogue(visit, site, history):
    older = history.json("builds/index.json")["next"].removesuffix("index.json")
    page = visit(f"{site}/builds/{older}")
    assert listed(page)[0] == BUILDS_A_PAGE
    page.select_option('[name="state"]', "held")
    assert listed(page) == [HELD]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("state=yanked", [YANKED]),
        ("state=excluded", [EXCLUDED]),
        ("state=pinned", [PINNED]),
        ("state=pre-release", [CANDIDATE]),
        ("variant=cpu", [CPU_ON_ARM, CPU]),
        ("platform=linux_aarch64", [CPU_ON_ARM, CPU]),
        ("variant=cpu&platform=linux_aarch64", [CPU_ON_ARM]),
        (f"text=+{COMMITS[8][:6].upper()}", [8]),
        ("text=2.0rc", [CANDIDATE]),
        ("variant=<img src=x>", []),
    ],
)
def test_a_filter_in_the_address(visit, site, query, expected):
    assert listed(visit(f"{site}/builds/?{query}&since={day(11)}")) == expected


def test_a_filter_goes_into_the_address(visit, site):
    page = visit(f"{site}/builds/")
    page.select_option('[name="variant"]', "cpu")
    page.fill('[name="since"]', day(CPU_ON_ARM))
    assert listed(page) == [CPU_ON_ARM]
    assert page.url == f"{site}/builds/?since={day(CPU_ON_ARM)}&variant=cpu"


def test_a_date_is_reached_without_reading_the_pages_between(visit, site):
    page, requests = visit(f"{site}/builds/"), []
    listed(page)
    page.on("request", lambda request: requests.append(request.url))
    for n in (2, *range(90, 99), OLDEST):
        requests.clear()
        page.goto(f"{site}/builds/?since={day(n)}&until={day(n)}")
        assert listed(page) == [n]
        assert len(requests) <= 7


def test_a_search_is_bounded_and_can_go_on(visit, site):
    page = visit(f"{site}/builds/?variant=xpu")
    assert listed(page) == []
    assert page.inner_text("#progress") == f"No build so far, back to {day(74)}."
    page.get_by_role("button", name="Look further").click()
    assert listed(page) == [OLDEST]
    assert page.is_hidden("#more")


def test_a_page_that_is_missing_for_a_moment_can_be_tried_again(visit, site):
    page = visit(f"{site}/")
    page.route(f"**/*{COMMITS[6]}/index.html", lambda route: route.fulfill(status=404), times=1)
    page.goto(f"{site}/builds/")
    assert listed(page) == list(range(6))
    page.get_by_role("button", name="Try again").click()
    assert listed(page) == list(range(42))


def test_the_picker_looks_further_for_the_short_hash_of_an_old_build(visit, site):
    page = visit(f"{site}/")
    assert pick(page, channel="commit", commit=COMMITS[40][:7]) == ""
    assert "among the newest 30 builds" in page.inner_text("#status")
    page.get_by_role("button", name="Look further").click()
    assert f"/{COMMITS[40]}/" in pick(page)
    assert f"/{COMMITS[9]}/" in pick(page, commit=COMMITS[9][:4])
    assert "the only match among the newest 60 builds" in page.inner_text("#notes")


def test_the_rows_of_an_excluded_range_are_marked_on_any_page(visit, site):
    page = visit(f"{site}/builds/?state=excluded&until={day(COUNT - 9)}")
    assert listed(page) == [OLDEST - 1, OLDEST]
    expect(row(page, OLDEST)).to_contain_text("excluded from nightly, as are all of <1.0.dev3")


def test_a_pre_release_in_an_excluded_range_has_no_link_to_its_channel(visit, world):
    for n in (1, 2):
        world.upload(f"{commit(n)}/{whl(f'1.0rc{n}')}")
    world.do("exclude", versions="==1.0rc1")
    with static_site(world) as url:
        expect(visit(f"{url}/builds/").locator(".channel")).to_have_text(["1.0rc2/"])


def test_a_variants_filter_leads_to_that_variants_command(visit, site):
    page = visit(f"{site}/builds/?variant=cpu")
    page.get_by_role("link", name=COMMITS[CPU][:9]).click()
    expect(page.locator(".run code").first).to_contain_text(f"/{COMMITS[CPU]}/cpu/")


def test_back_returns_to_the_same_place_and_to_the_earlier_filter(visit, site):
    page = visit(f"{site}/builds/")
    listed(page)
    page.get_by_role("button", name="Older builds").click()
    rows, far = listed(page), page.get_by_role("link", name=COMMITS[70][:9])
    far.click()
    page.wait_for_url(f"{site}/{COMMITS[70]}/")
    page.go_back()
    assert listed(page) == rows
    expect(far).to_be_in_viewport()
    page.select_option('[name="state"]', "held")
    page.go_back()
    expect(page.locator('[name="state"]')).to_have_value("")
    assert listed(page) == rows
