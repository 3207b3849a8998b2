"""The landing page's picker, in real Chromium."""

import hashlib
import shlex

import pytest
from playwright.sync_api import expect

from lambda_indexer.pages.captions import file_captions
from lambda_indexer.rules.model.facts import parse_name
from lambda_indexer.text import size_caption
from tests.pages.picker import offered, pick
from tests.pages.showcase import NEWEST, OLDER, RELEASES, REPOSITORY, nightly_key
from tests.pages.static import static_site
from tests.support.builds import ARM, A, commit, dev, labelled, whl


def test_the_picker_starts_at_the_newest_default_release(visit, site):
    page = visit(f"{site}/")
    assert pick(page) == f"uv pip install vllm===0.11.2 --extra-index-url {site}/0.11.2/cu129/"
    assert offered(page, "variant") == ["cu129", "cpu", "cu118", "rocm7.2"]


def test_the_picker_gives_the_link_to_a_cuda_11_8_wheel(visit, site, shown):
    page = visit(f"{site}/index.html")
    line = pick(page, version="0.11.0", variant="cu118", installer="pip")
    owner = RELEASES["0.11.0"]
    sha256 = hashlib.sha256(shown.read(f"{owner}/{whl('0.11.0+cu118')}")).hexdigest()
    url = f"{site}/_sealed/{owner}/{sha256}/{whl('0.11.0%2Bcu118')}"
    assert shlex.split(line)[:3] == ["pip", "install", url]
    assert page.locator("#status a").evaluate("link => link.href") == url
    assert offered(page, "platform") == ["Linux x86_64"]


def test_a_nightly_is_pinned_by_its_own_commit(visit, site):
    page = visit(f"{site}/")
    assert f"/{OLDER}/rocm7.2/" in pick(page, channel="nightly", variant="rocm7.2")
    line = pick(page, variant="cpu", platform="Linux aarch64", installer="pip")
    assert nightly_key(42, "cpu", ARM).replace("+", "%2B") in line
    assert "nightly" not in line


@pytest.mark.parametrize(
    "typed",
    [
        f" {NEWEST.upper()} ",
        NEWEST[:4],
        f"{REPOSITORY}/commit/{NEWEST}?diff=split#diff-{'a' * 64}",
        f"{REPOSITORY}/pull/1/commits/{NEWEST[:7]}/",
        f"https://wheels.example.com/{NEWEST}/cpu/",
        f"https://wheels.example.com/_sealed/{NEWEST}/{'a' * 64}/{whl('1.0')}",
        f"0.11.3.dev42+g{NEWEST[:9]}",
    ],
    ids=["full", "short", "link", "short link", "index URL", "seal", "version"],
)
def test_a_typed_commit_offers_only_its_own_variants(visit, site, typed):
    page = visit(f"{site}/")
    pick(page, variant="rocm7.2", channel="commit")
    assert f"{site}/{NEWEST}/cu129/" in pick(page, commit=typed)
    assert offered(page, "variant") == ["cu129", "cpu", "cu118"]
    assert f"/{NEWEST}/cpu/" in pick(page, variant="cpu")


def test_a_bad_or_unknown_commit_gives_no_command(visit, site):
    page = visit(f"{site}/")
    pick(page, channel="commit")
    for typed, message in [
        ("'; echo <img src=x>", "Give four or more digits"),
        (A, "no wheels for this commit"),
        (A[:12], f"No built commit starts with {A[:12]}"),
        (NEWEST[:3], "Give four or more digits"),
    ]:
        page.fill("#commit", typed)
        expect(page.locator("#status")).to_contain_text(message)
        assert page.is_hidden("#result")
        assert page.locator("img").count() == 0


def test_several_projects_an_unnamed_default_and_a_quote_in_the_address(visit, world):
    world.configure(project=None, defaults=[])
    for name in (whl("1!1.0"), whl("1!1.0+cpu"), whl("1!1.0", project="other")):
        world.upload(f"{A}/{name}")
    with static_site(world, prefix="it's $HOME") as url:
        page = visit(url.replace("%27", "'").replace("%24", "$") + "/")
        base = url.replace("%24", "$")
        words = shlex.split(pick(page, project="vllm"))
        assert words[3:] == ["vllm===1!1.0", "--extra-index-url", f"{base}/1%211.0/"]
        pick(page, channel="commit")
        page.fill("#commit", A)
        expect(page.locator("#command")).to_contain_text(f"{base}/{A}/'")
        assert offered(page, "project") == ["other", "vllm"]
        assert offered(page, "variant") == ["", "cpu"]


def test_the_configured_url_wins_and_yanked_builds_are_not_offered(visit, world):
    world.configure(url="https://wheels.example.com")
    world.upload(dev(1))
    world.upload(f"{A}/{whl('1.0')}")
    world.do("yank", commit=A, reason="broken")
    with static_site(world) as url:
        page = visit(f"{url}/")
        assert offered(page, "channel") == ["nightly", "commit"]
        assert "--extra-index-url https://wheels.example.com/" in pick(page)
        pick(page, channel="commit")
        page.fill("#commit", commit(1))
        expect(page.locator("#command")).to_contain_text(f"wheels.example.com/{commit(1)}/cu129/")
        assert pick(page, commit=A) == ""
        page.get_by_role("link", name="Its page says why.").click()
        expect(page.locator(".file small")).to_have_text("yanked broken")


def test_it_shows_the_wheels_size_and_hash(visit, site, shown):
    page = visit(f"{site}/")
    pick(page, channel="nightly", variant="cpu", platform="Linux aarch64")
    wheel = shown.read(nightly_key(42, "cpu", ARM))
    assert page.inner_text("#status samp") == hashlib.sha256(wheel).hexdigest()
    assert f"{size_caption(len(wheel))} · " in page.inner_text("#status")


def test_the_choice_survives_going_back_and_can_be_shared(visit, site):
    page = visit(f"{site}/", permissions=["clipboard-read", "clipboard-write"])
    line = pick(page, version="0.11.0", variant="cpu", platform="Linux aarch64", installer="pip")
    page.get_by_role("link", name="Browse nightly").click()
    page.wait_for_url(f"{site}/nightly/")  # Chromium has no history to go back in until then
    page.go_back()
    pick(page)
    page.click("#result button")
    assert page.evaluate("navigator.clipboard.readText()") == line
    assert page.is_checked('input[value="cpu"]')
    assert pick(visit(page.url)) == line
    line = pick(page, channel="commit", commit=OLDER[:7])
    assert pick(visit(page.url)) == line


def test_it_says_when_a_channel_lacks_the_chosen_variant(visit, site):
    page = visit(f"{site}/")
    pick(page, variant="rocm7.2", channel="commit", commit=NEWEST)
    assert "“rocm7.2” is not on offer here, so this is for cu129" in page.inner_text("#notes")
    assert "/rocm7.2/" in pick(page, channel="nightly")
    assert page.inner_text("#notes") == ""


def test_markup_in_its_address_stays_text(visit, site):
    page = visit(f"{site}/?variant=<img src=x>&version=constructor")
    assert pick(page).endswith("/0.11.2/cu129/")
    assert "“<img src=x>” is not on offer" in page.inner_text("#notes")


def test_a_commit_with_only_held_wheels_leads_to_the_reason(visit, world):
    world.upload(dev(1, "npu"))
    with static_site(world) as url:
        page = visit(f"{url}/")
        assert pick(page, commit=commit(1)[:5]) == ""
        page.get_by_role("link", name="Its page says why.").click()
        expect(page.locator(".held")).to_contain_text("not a known variant")


def test_an_ambiguous_hash_offers_each_commit(visit, world):
    twins = ["abcd" + commit(n)[4:] for n in (1, 2)]
    for n, twin in enumerate(twins):
        world.upload(f"{twin}/{whl(f'1.0.dev{n}')}", branch="experiment")
    with static_site(world) as url:
        page = visit(f"{url}/")
        assert pick(page, commit="abcd") == ""
        assert "abcd is ambiguous" in page.inner_text("#status")
        page.get_by_role("button", name=twins[0][:12]).click()
        assert f"/{twins[0]}/" in pick(page)
        expect(page.locator("#commit")).to_be_focused()


def test_each_machine_gets_its_own_newest_nightly_and_two_os_levels_are_a_choice(visit, world):
    levels = [dev(2, tag=f"cp312-cp312-macosx_{level}_0_arm64") for level in (11, 14)]
    for key in (dev(1), dev(1, tag=ARM), dev(2), *levels):
        world.upload(key)
    with static_site(world) as url:
        page = visit(f"{url}/")
        assert f"/{commit(2)}/" in pick(page)
        assert offered(page, "file") == []
        assert f"/{commit(1)}/" in pick(page, platform="Linux aarch64")
        pick(page, platform="macOS arm64", installer="pip")
        for key in levels:
            assert key.replace("+", "%2B") in pick(page, file=key.partition("/")[2])


def test_a_failed_request_gives_no_command_until_it_is_tried_again(visit, site):
    page = visit(f"{site}/")
    page.route("**/cpu/vllm/index.json", lambda route: route.fulfill(status=503), times=1)
    assert pick(page, variant="cpu") == ""
    assert "could not be read (status 503)" in page.inner_text("#status")
    page.get_by_role("button", name="Try again").click()
    assert pick(page).endswith("/0.11.2/cpu/")


def test_the_script_names_platforms_and_pythons_as_the_pages_do(visit, site):
    page = visit(f"{site}/")
    for tag in [
        "1-cp313-cp313t-win32",
        "py2.py3-none-any",
        "cp39.cp310-abi3-manylinux1_x86_64.manylinux_2_5_x86_64.musllinux_1_2_x86_64",
        "cp312-cp312-macosx_10_9_universal2",
        "cp313-cp313-ios_13_0_arm64_iphoneos",
        "pp310-pypy310_pp73-freebsd_14_amd64",
    ]:
        wheel = page.evaluate("filename => describeWheel({filename}, index.systems)", whl("1", tag))
        platform, python = file_captions(parse_name(whl("1", tag)))
        assert wheel["platform"] == platform
        assert wheel["python"] == python.removeprefix("Python ")


def test_the_picker_offers_to_detect_the_hardware_where_there_is_a_choice(visit, world):
    world.configure(wheel_variants=True, wheel_labels=["cu130", "null"])
    for key in (f"{A}/{whl('1.0')}", dev(1), labelled(dev(1), "cu130"), labelled(dev(1), "null")):
        world.upload(key)
    with static_site(world) as site:
        page = visit(f"{site}/")
        assert offered(page, "variant") == ["cu129"]
        line = pick(page, channel="nightly", variant="auto")
        assert line.startswith(f"uv pip install vllm==0.1.dev1+g{commit(1)[:9]} ")
        assert line.endswith(f"{site}/{commit(1)}/auto/ --preview-features wheel-variants")
        expect(page.locator("#variant")).to_contain_text("Detect my hardware")
        assert offered(page, "installer") == ["uv"]
        assert page.locator("#status a").count() == 2
        assert "--preview-features" in pick(page, channel="commit", commit=commit(1))
        pick(page, commit=A)
        assert offered(page, "variant") == ["cu129"]


def test_each_main_project_is_offered_and_the_first_is_the_preset(visit, world):
    world.configure(project=["vllm", "kern"])
    for name in (whl("1.0"), whl("2.0", project="kern"), whl("3.0", project="torch")):
        world.upload(f"{A}/{name}")
    with static_site(world) as url:
        page = visit(f"{url}/")
        assert "vllm===1.0" in pick(page)
        assert offered(page, "project") == ["vllm", "kern"]
        assert f"{url}/_sealed/{A}/" in pick(page, project="kern", installer="pip")
        assert f"/{A}/kern-2.0-" in pick(page, channel="commit", commit=A)
        assert offered(page, "project") == ["vllm", "kern"]


def test_a_siblings_release_does_not_displace_the_first_projects_nightly(visit, world):
    world.configure(project=["vllm", "kern"])
    world.upload(f"{A}/{whl('2.0', project='kern')}")
    world.upload(dev(1))
    with static_site(world) as url:
        page = visit(f"{url}/")
        assert "vllm==0.1.dev1" in pick(page)
        assert "kern===2.0" in pick(page, channel="release")
        assert offered(page, "project") == ["kern"]
