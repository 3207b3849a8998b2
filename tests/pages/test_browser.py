"""What all pages have in common, in real Chromium, from a static server under a path prefix."""

import pytest
from playwright.sync_api import expect

from tests.pages.picker import pick
from tests.pages.showcase import EXCLUDED, NEWEST, showcase
from tests.pages.static import static_site
from tests.support.builds import A, dev, whl

FOLDERS = [
    *("", "?channel=commit&commit=0000", "nightly/", "stable/vllm/", "builds/", "missing/"),
    *(f"{NEWEST}/", f"{NEWEST}/cpu/vllm/", "branch/pull-123/", "branch/", "0.11.2/"),
]


def open_whole(page, url):
    page.goto(url)
    expect(page.locator('[aria-busy="true"]')).to_have_count(0)


@pytest.mark.parametrize("folder", ["", "nightly/cpu/vllm/"])
def test_copy_puts_the_command_on_the_clipboard(visit, site, folder):
    page = visit(f"{site}/{folder}", permissions=["clipboard-read", "clipboard-write"])
    expect(page.locator(".run code").first).to_contain_text("install")
    page.locator(".run button").first.click()
    expect(page.locator(".run button").first).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == page.locator(".run code").first.text_content()
    assert site in copied


@pytest.mark.parametrize("has_script", [True, False])
def test_navigation(visit, site, has_script):
    page = visit(f"{site}/", java_script_enabled=has_script)
    assert page.is_visible("#picker") == has_script
    assert ("'<index-url>/nightly/cu129/'" in page.inner_text("main")) != has_script
    for role, name, folder in [
        ("link", "Nightly", "nightly/"),
        ("link", "vllm", "nightly/vllm/"),
        ("button", "cpu", "nightly/cpu/vllm/"),
        ("button", "cu118", "nightly/cu118/vllm/"),
        ("button", "nightly", "nightly/"),
        ("button", "vllm wheels", ""),
    ]:
        page.get_by_role("link" if has_script else role, name=name, exact=True).click()
        page.wait_for_url(lambda url, folder=folder: url.rstrip("?") == f"{site}/{folder}")


@pytest.mark.parametrize("has_script", [True, False])
def test_nothing_overflows_a_phone_or_a_tablet(visit, site, has_script):
    page = visit(f"{site}/", java_script_enabled=has_script)
    rightmost = "Math.max(...[...document.all].map(each => each.getBoundingClientRect().right))"
    for folder in FOLDERS:
        open_whole(page, f"{site}/{folder}")
        for width in (320, 768, 870):
            page.set_viewport_size({"width": width, "height": 640})
            assert page.evaluate(rightmost) <= width, folder


# A tile's link covers the tile, and a radio button is its label.
SMALL_TARGETS = """[...document.querySelectorAll("a, button, input, select")]
  .map(each => [each.outerHTML, (each.closest(".tiles li, .choice div label") ?? each)
    .getBoundingClientRect()])
  .filter(([, box]) => box.width && Math.min(box.width, box.height) < 44).map(([html]) => html)"""


@pytest.mark.parametrize("width", [360, 1200])
def test_every_target_fits_a_finger(visit, site, width):
    screen = {"viewport": {"width": width, "height": 800}, "has_touch": True, "is_mobile": True}
    page = visit(f"{site}/", **screen)
    for folder in FOLDERS:
        open_whole(page, f"{site}/{folder}")
        assert page.evaluate(SMALL_TARGETS) == [], folder


def test_a_branch_channel_is_one_crumb(visit, site):
    page = visit(f"{site}/branch/pull-123/cu129/vllm/")
    assert page.inner_text("h1").startswith("branch/pull-123 / cu129 / vllm")
    assert f"{site}/branch/pull-123/cu129/" in page.inner_text(".run code")
    page.get_by_role("link", name="branch/pull-123").click()
    expect(page.locator(".notice")).to_contain_text("pull/123")
    page.get_by_role("link", name="vllm wheels").click()
    expect(page).to_have_url(f"{site}/")


@pytest.mark.parametrize(
    ("name", "folder", "words"),
    [
        (NEWEST[:9], f"{NEWEST}/", "is held: its label 'npu' is not a known variant"),
        (EXCLUDED[:9], f"{EXCLUDED}/", "it crashes in import vllm"),
        ("0.11.3rc1", "0.11.3rc1/", "The wheels of release 0.11.3rc1"),
        ("branch/pull-123", "branch/pull-123/", "pull/123"),
    ],
    ids=["held", "excluded", "pre-release", "branch"],
)
def test_the_landing_page_points_out_what_its_tables_lack(visit, site, name, folder, words):
    page = visit(f"{site}/")
    page.locator("#notices").get_by_role("link", name=name).click()
    expect(page).to_have_url(f"{site}/{folder}")
    assert words in page.inner_text("main")
    assert "`" not in page.inner_text("main")


def test_without_javascript_the_landing_page_leads_to_those_through_the_catalogue(visit, site):
    page = visit(f"{site}/", java_script_enabled=False)
    page.get_by_role("link", name="Held").click()
    page.get_by_role("link", name="Its page says why.").click()
    expect(page.locator(".held")).to_contain_text("not a known variant")


def test_an_empty_index_says_how_to_upload_until_it_has_any_build(visit, world):
    world.do("reindex")
    with static_site(world) as url:
        page = visit(f"{url}/")
        pick(page)
        assert "aws s3 cp dist/" in page.inner_text("#first-upload")
        assert f"--url '{url}/'" in page.inner_text("#first-upload")
        page.get_by_role("link", name="Builds", exact=True).click()
        expect(page.locator("#progress")).to_have_text("Nothing has been built yet.")
        world.upload(dev(1), branch="experiment")
        page.goto(f"{url}/")
        expect(page.locator("#first-upload")).to_have_count(0)


@pytest.mark.parametrize(
    ("reason", "shown"), [({"reason": "bad `nccl`"}, "bad nccl"), ({}, "by an operator")]
)
def test_a_yanked_variant_is_not_called_pin_only(visit, world, reason, shown):
    for label in ("", "+cpu", "+cu118"):
        world.upload(f"{A}/{whl(f'1.0{label}')}")
    world.do("yank", commit=A, file=whl("1.0+cpu"), **reason)
    with static_site(world) as url:
        for folder in ("1.0/cpu/vllm/", "1.0/vllm/"):
            page = visit(f"{url}/{folder}")
            expect(page.locator(".file", has_text="+cpu").locator("small")).to_have_text(
                f"yanked {shown}"
            )
        expect(page.locator(".file", has_text="+cu118").locator("mark")).to_have_text("pin only")


@pytest.fixture(scope="module")
def top(shown):
    """With no `url` in the config, the page for a missing address takes the index to be here."""
    with static_site(shown, prefix="") as url:
        yield url


@pytest.mark.parametrize(
    ("missing", "finding", "name", "target"),
    [
        (f"{A}/cpu/vllm/", "This commit has no wheels here", "Every build", "builds/"),
        ("nightly/cu12/", "nightly is here, but it has no cu12", "cu129", "nightly/cu129/"),
        ("branch/pull-123/cpu/", "it has no cpu", "its page", "branch/pull-123/"),
        (f"{NEWEST[:8]}/", "short hash", "Look it up", f"?commit={NEWEST[:8]}"),
        ("a/b/c/d/", "", "Install a build", ""),
    ],
    ids=["unbuilt", "variant", "branch", "short", "deep"],
)
def test_a_missing_page_says_what_may_be_wrong(visit, top, missing, finding, name, target):
    page = visit(f"{top}/{missing}")
    assert "has not been built yet" in page.inner_text("main")
    expect(page.locator("#finding")).to_contain_text(finding)
    page.get_by_role("link", name=name).click()
    expect(page).to_have_url(f"{top}/{target}")


def test_a_private_index_works_and_shows_no_token_when_opened_with_one(visit):
    with static_site(showcase(private=True), token="s3cret") as url:
        for folder, ready in [
            ("", "#notices a"),
            ("builds/?text=rc", "#builds"),
            ("nightly/", "a"),
        ]:
            page = visit(f"{url.replace('//', '//ci:s3cret@')}/{folder}")
            page.wait_for_function("!document.URL.includes('@')")
            page.wait_for_selector(ready)
            assert "s3cret" not in page.content()
            assert "s3cret" not in page.evaluate("[...document.links].join()")
        assert "~/.netrc" in page.inner_text("#token")
        page.get_by_role("link", name="vllm wheels").click()
        assert f"{url}/{NEWEST}/cu129/" in pick(page, channel="commit", commit=NEWEST[:4])
        assert "~/.netrc" in page.inner_text("#token")


# The lowest WCAG contrast ratio of any text on the page, and the page's own luminance.
CONTRAST = """() => {
  const luminance = color => color.match(/[\\d.]+/g).slice(0, 3).map(value => value / 255)
    .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = node => {
    const color = getComputedStyle(node).backgroundColor;
    return color === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : luminance(color);
  };
  const ratios = [...document.body.querySelectorAll("*")].filter(node => node.innerText)
    .map(node => luminance(getComputedStyle(node).color) / behind(node));
  return [Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio))), behind(document.body)];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible(visit, site, scheme):
    page = visit(f"{site}/", color_scheme=scheme)
    for folder in FOLDERS:
        open_whole(page, f"{site}/{folder}")
        contrast, background = page.evaluate(CONTRAST)
        assert contrast >= 4.5, folder
        assert (background > 0.5) == (scheme == "light")
