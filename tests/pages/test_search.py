"""The one search of the picker, the catalogue and the 404 page, in real Chromium."""

from itertools import product

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from playwright.sync_api import expect

from tests.pages.picker import offered, pick
from tests.pages.showcase import CANDIDATE, NEWEST, OLDER, PULL, RELEASES, REPOSITORY
from tests.pages.static import static_site
from tests.support.builds import A, whl

FORMS = {
    f"0.11.3.dev41+g{OLDER[:9]}.cpu": OLDER,
    f"vllm      0.11.3.dev41+g{OLDER[:9]}": OLDER,
    f"0.11.3+{OLDER[:8]}": OLDER,
    "0.11.3.dev41": OLDER,
    f"g{OLDER[:9]}": OLDER,
    f"{OLDER[:7]} Fix the cache (#123)": OLDER,
    f"{OLDER[:7]} (HEAD -> main, tag: v1) Revert {NEWEST}": OLDER,
    f"{REPOSITORY}/commit/{OLDER}": OLDER,
    "#123": PULL,
    "pull/123": PULL,
    "branch/pull-123": PULL,
    f"{REPOSITORY}/pull/123/files": PULL,
    "v0.11.3-RC1": CANDIDATE,
    "vllm==0.11.0+cpu": RELEASES["0.11.0"],
}


def test_the_picker_and_the_catalogue_take_each_form(visit, site):
    picker, catalogue = visit(f"{site}/"), visit(f"{site}/builds/")
    for typed, commit in FORMS.items():
        assert f"/{commit}/" in pick(picker, commit=typed, installer="pip"), typed
        catalogue.fill('[name="text"]', typed)
        expect(catalogue.locator('[aria-busy="true"]')).to_have_count(0)
        rows = catalogue.locator("#builds tbody").evaluate_all("r => r.map(x => x.dataset.commit)")
        assert rows == [commit], typed
    catalogue.fill('[name="text"]', "#12")
    expect(catalogue.locator("#progress")).to_have_text("No build matches.")


def test_a_full_version_chooses_its_variant_and_a_release_its_sealed_files(visit, site):
    page = visit(f"{site}/")
    assert pick(page, commit=f"0.11.3.dev41+g{OLDER[:9]}.rocm7.2").endswith(f"/{OLDER}/rocm7.2/")
    assert pick(page, commit="0.10.2+cpu").endswith("/0.10.2/cpu/")
    assert page.is_checked('[value="release"]')
    assert pick(page, variant="cu118").endswith("/0.10.2/cu118/")


def test_a_pull_request_with_no_channel_is_found_in_the_catalogue(visit, world):
    world.upload(f"{A}/{whl('1.0.dev1')}", branch="pull/5")
    with static_site(world) as url:
        page = visit(f"{url}/?commit=%235")
        assert f"/{A}/" in pick(page)
        assert offered(page, "channel") == ["commit"]


@pytest.fixture(scope="module")
def top(shown):
    with static_site(shown, prefix="") as url:
        yield url


def test_the_404_page_finds_what_was_meant(visit, top):
    page = visit(f"{top}/")
    for missing, finding, targets in [
        ("nightyl/cpu/", "Did you mean", ["nightly/cpu/"]),
        ("0.11.1/", "no release 0.11.1", ["0.11.3rc1/", "0.11.2/", "0.11.0/", "0.10.2/"]),
        ("nightly/npu/vllm/", "'npu' is not a known variant", [f"{NEWEST}/#held"]),
        (f"{NEWEST}/npu/", "was uploaded, but is held", [f"{NEWEST}/#held"]),
        (f"g{OLDER[:9]}/", "short hash", [f"?commit=g{OLDER[:9]}"]),
        ("pull/123/", "it has a build", ["?commit=%2Fpull%2F123"]),
    ]:
        page.goto(f"{top}/{missing}")
        expect(page.locator("#finding")).to_contain_text(finding)
        links = page.locator("#finding a").evaluate_all("all => all.map(each => each.href)")
        assert links == [f"{top}/{each}" for each in targets]
    page.get_by_label("Find a build").fill("#123")
    page.keyboard.press("Enter")
    assert f"/{PULL}/" in pick(page)


def test_the_landing_page_leads_to_every_branch(visit, site):
    page = visit(f"{site}/")
    page.locator("#notices p", has_text="branches").get_by_role("link", name="see all").click()
    page.get_by_role("link", name="pull-123").click()
    expect(page).to_have_url(f"{site}/branch/pull-123/")


def test_the_script_knows_versions_and_ranges_as_packaging_does(visit, site):
    endings = ("", ".dev0", "a1", "RC2.dev3", "-rc2", ".post1", "-1", "rc2.post1", ".post1.dev2")
    public = [*map("".join, product(("1", "1.0.0", "01.1", "1!0.5"), endings))]
    versions = [*public, "1.0+cpu", "1.0.post1+A-01"]
    ranges = [*map("".join, product(("==", "!=", "<", "<=", ">", ">="), public[9:27]))]
    ranges += ["==1.*", "!=1.0.*", "~=1.0", "~=1.0.0a1", "==1.0+cpu", "===1.0.0", ">=1.0a1,<1.1"]
    script = """([versions, ranges]) => versions.map(text => [versionOf(text).full,
      rangesTaking(ranges.map(versions => ({versions})), text, []).map(each => each.versions)])"""
    assert visit(f"{site}/").evaluate(script, [versions, ranges]) == [
        [str(each), [r for r in ranges if SpecifierSet(r).contains(each, prereleases=True)]]
        for each in map(Version, versions)
    ]
