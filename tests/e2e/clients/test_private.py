"""Real installers, Chromium and wheel-upload at a private index, while a public one competes."""

import html
import re
import sys

import pytest
from playwright.sync_api import expect

from lambda_indexer.config import parse_config
from lambda_indexer.pages.commands import install_commands, newest_commands
from lambda_indexer.rules.model.facts import CommitFacts, FileFacts
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.tools.local.samples import ORIGIN_FILE
from lambda_indexer.tools.tokens.key_values import KeyValueTokens
from lambda_indexer.tools.tokens.tokens import add_token, revoke_token
from tests.pages.chromium import chromium
from tests.pages.static import static_site
from tests.support.aws.key_values import ARN
from tests.support.builds import CONFIG, A, B, commit, wheel_for, whl
from tests.support.world import World

ANY = "py3-none-any"
OURS, PUBLIC = (f"{each}/{whl('1.0', ANY)}" for each in (A, B))
WAYS = pytest.mark.parametrize("way", ["url", "netrc"])


@pytest.fixture(scope="module")
def live(start_stack):
    live = start_stack({"private": True})
    live.upload(OURS)
    return live


@pytest.fixture(scope="module")
def tokens(live):
    store = KeyValueTokens(ARN, live.stack.endpoint)
    made = {name: add_token(store, name) for name in ("good", "revoked")}
    revoke_token(store, "revoked")
    return made


@pytest.fixture(scope="module")
def main_index():
    """It has another build of our version."""
    world = World()
    world.upload(PUBLIC)
    with static_site(world) as url:
        yield f"{url}/stable/"


class Reader:
    """A user with an empty environment, and a token in URLs or in netrc."""

    def __init__(self, live, main_index, way, token):
        self.live, self.token, self.home = live, token, live.scratch()
        self.url = live.url.replace("//", f"//me:{token}@") if way == "url" else live.url
        if way == "netrc":
            (self.home / ".netrc").write_text(f"machine 127.0.0.1 login me password {token}\n")
        self.variables = {
            "HOME": str(self.home),
            "PIP_PYTHON": str(self.home / ".venv"),
            "PIP_NO_INPUT": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_INDEX_URL": main_index,
            "UV_DEFAULT_INDEX": main_index,
            "POETRY_KEYRING_ENABLED": "false",
        }
        self.run(f"uv venv --python {sys.executable}")

    def run(self, line):
        line = line.replace(self.live.url, self.url)
        done = self.live.run("sh", "-c", line, cwd=self.home, **self.variables)
        print(line, done.stdout, done.stderr)
        return done

    def installed(self):
        found = self.home.glob(f".venv/lib/*/site-packages/{ORIGIN_FILE}")
        return next((file.read_text() for file in found), None)


@pytest.fixture
def reader(live, main_index, tokens):
    return lambda way, name="good": Reader(live, main_index, way, tokens[name])


@pytest.fixture(scope="module")
def lines(live):
    """Each kind of command that pages are made from, and any other that they show."""
    facts = FileFacts(OURS, 0, "", "2026-01-01T00:00:00Z", None)
    (file,) = classify(CommitFacts((facts,)), parse_config(CONFIG)).placed
    made = [install_commands(file, live.url, "1.0"), newest_commands("vllm", live.url, "1.0", None)]
    found = [line for each in made for line in (each.pip, each.uv)]
    for key in ("index.html", "stable/index.html", "stable/vllm/index.html", f"{A}/index.html"):
        page = live.stack.s3.get_object(Bucket=live.stack.bucket, Key=key)["Body"].read().decode()
        found += map(
            html.unescape, re.findall(r"<code[^>]*>((?:uv )?pip install .*?)</code>", page)
        )
    return list({re.sub(r"http\S+/", "", line): line for line in found}.values())


@WAYS
def test_every_shown_command_installs_with_a_token(reader, lines, way):
    for line in lines:
        user = reader(way)
        assert user.run(line).returncode == 0
        assert user.installed() == OURS


@WAYS
def test_every_shown_command_fails_with_a_revoked_token(reader, lines, way):
    for line in lines:
        user = reader(way, "revoked")
        assert user.run(line).returncode != 0
        assert user.installed() is None


def test_the_obvious_pip_line_takes_the_public_package_instead(live, reader):
    user = reader("netrc", "revoked")
    assert user.run(f"pip install vllm --extra-index-url {live.url}/stable/").returncode == 0
    assert user.installed() == PUBLIC


@pytest.mark.parametrize("line", ["pip install --index-url", "uv pip install --extra-index-url"])
def test_a_token_in_the_url_outlasts_a_redirect(live, reader, line):
    user = reader("url")
    user.run(f"{line} {live.url}/v1.0/simple/ vllm")
    assert user.installed() == OURS


@pytest.mark.parametrize(
    ("way", "name", "expected"),
    [("url", "good", OURS), ("netrc", "good", OURS), ("netrc", "revoked", None)],
)
def test_poetry(reader, poetry, main_index, way, name, expected):
    user = reader(way, name)
    (user.home / "pyproject.toml").write_text(
        "[tool.poetry]\npackage-mode = false\n"
        f'[[tool.poetry.source]]\nname = "main"\nurl = "{main_index}"\npriority = "primary"\n'
        f'[[tool.poetry.source]]\nname = "ours"\nurl = "{user.url}/1.0/"\npriority = "explicit"\n'
        '[tool.poetry.dependencies]\npython = ">=3.11"\n'
        'vllm = { version = "1.0", source = "ours" }\n'
    )
    assert (user.run(f"{poetry} install").returncode == 0) == bool(expected)
    assert user.installed() == expected
    locks = [file.read_text() for file in user.home.glob("poetry.lock")]
    assert any(user.token in lock for lock in locks) == (way == "url")  # as the manual warns


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.mark.parametrize("way", ["url", "prompt"])
def test_chromium_browses_and_downloads(live, reader, browser, way):
    user = reader(way)
    typed = {"username": "me", "password": user.token} if way == "prompt" else None
    page = browser.new_context(http_credentials=typed).new_page()
    page.goto(f"{user.url}/Stable")
    page.click('a[href="vllm/"]')
    with page.expect_download() as download:
        page.click('a[href*=".whl"]')
    assert download.value.path().read_bytes() == wheel_for(OURS)
    assert user.token not in page.content()


def test_the_picker_works_with_a_token_in_the_url_and_shows_none(live, reader, browser):
    user, page = reader("url"), browser.new_context().new_page()
    page.goto(f"{user.url}/?channel=commit&commit={A}")
    expect(page.locator("#command")).to_contain_text(f"{live.url}/{A}/")
    assert user.token not in page.content() + page.url


def test_wheel_upload_waits_and_prints_no_token(live, reader):
    user = reader("netrc")
    wheel = user.home / whl("2.0.dev1", ANY)
    wheel.write_bytes(wheel_for(wheel.name))
    where = f"--bucket {live.stack.bucket} --url {live.url} --commit {commit(1)} --branch main"
    done = user.run(f"wheel-upload {wheel} {where} --wait")
    assert done.returncode == 0
    assert f"Listed at {live.url}/" in done.stdout
    assert user.token not in done.stdout + done.stderr


def test_no_token_is_in_the_bucket_or_a_log(live, reader, tokens):
    reader("url").run(f"pip install vllm --index-url {live.url}/stable/")
    s3, bucket = live.stack.s3, live.stack.bucket
    keys = [each["Key"] for each in s3.list_objects_v2(Bucket=bucket)["Contents"]]
    texts = [str(s3.get_object(Bucket=bucket, Key=key)["Body"].read()) for key in keys]
    texts += [live.stack.log.read_text(), str(live.stack.web.requests)]
    assert [text for text in texts if tokens["good"] in text] == []


def test_the_local_command_runs_its_samples_in_private(live):
    done = live.run("wheel-index", "local", "--private", "--exit")
    assert done.returncode == 0, done.stderr
    assert "wheel-index token add demo" in done.stdout
    assert "wheelindex_" not in done.stdout + done.stderr
