"""`wheel-index download`, and `find` for a release, against an index in memory."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from werkzeug.wrappers import Request, Response

from lambda_indexer.tools.download import pypi
from tests.support.builds import ARM, A, B, labelled, wheel_for, whl, with_metadata
from tests.support.fronts import answering, failing, refusal, with_token
from tests.support.sources import pkg_info, seal_of, upload_sdist
from tests.tools.attesting import attestation_of

NAME, PURE = whl("1.0"), "py3-none-any"
KEY = f"{A}/{NAME}"


@pytest.fixture(autouse=True)
def _own_signal_handler():
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def site(world):
    @Request.application
    def site(request):
        site.asked.append(request.path)
        body = world.read(request.path[1:])
        return Response(status=404) if body is None else Response(body)

    site.asked = []
    return site


@pytest.fixture
def url(host, site):
    return host(site)


@pytest.fixture
def download(run, url):
    return lambda *words, url=url: run("download", *words, "--url", url, "--dest", "dist")


def saved():
    return sorted(os.listdir("dist"))


def rebuild(world):
    world.upload(KEY, wheel_for(KEY, {"rebuilt": b""}))


@pytest.mark.parametrize("spelling", ["1.0", "1", "v1.0.0"])
def test_it_takes_the_sealed_default_wheels_and_the_sdist(world, download, spelling):
    world.configure(sdists=True)
    for name in (NAME, whl("1.0", ARM), whl("1.0+cpu"), whl("1.0rc1"), whl("1.0", PURE, "torch")):
        world.upload(f"{A}/{name}")
    upload_sdist(world, f"{A}/vllm-1.0.tar.gz")
    rebuild(world)
    code, said = download(spelling, "--strict")
    assert code == 0, said
    assert saved() == sorted([NAME, whl("1.0", ARM), "vllm-1.0.tar.gz"])
    assert Path("dist", NAME).read_bytes() == wheel_for(KEY)
    assert "warning" not in said


def test_a_rerun_fetches_only_what_is_wrong_and_names_other_files(world, download, site):
    world.upload(KEY)
    world.upload(f"{A}/{whl('1.0', ARM)}")
    download("1.0")
    Path("dist", NAME).write_bytes(bytes(len(wheel_for(KEY))))
    Path("dist", whl("0.9")).touch()
    site.asked.clear()
    code, said = download("1.0")
    assert code == 0
    assert [Path(path).name for path in site.asked if path.endswith(".whl")] == [NAME]
    assert Path("dist", NAME).read_bytes() == wheel_for(KEY)
    assert f"also holds {whl('0.9')}" in said
    assert download("1.0", "--strict")[0] == 1


def test_a_private_index(world, download, host, site):
    world.upload(KEY)
    private = host(answering(site, refusal))
    assert "is private" in download("1.0", url=private)[1]
    assert download("1.0", url=with_token(private))[0] == 0


def test_yanked_files_come_only_when_asked_for(world, download):
    world.upload(KEY)
    world.upload(f"{A}/{whl('1.0', ARM)}")
    world.do("yank", commit=A, file=NAME, reason="slow")
    assert "is yanked (slow), so it is left out" in download("1.0")[1]
    assert saved() == [whl("1.0", ARM)]
    world.do("yank", version="1.0", reason="broken")
    code, said = download("1.0")
    assert code == 1
    assert "vllm 1.0 is yanked" in said
    assert download("1.0", "--allow-yanked")[0] == 0
    assert NAME in saved()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["2.0"], "has no release 2.0"),
        (["1.0"], "no default wheel. --variant takes one of: cpu"),
        (["1.0", "--project", "torch"], "torch has no release 1.0"),
        (["0.3"], "is not vllm's, but that of kern. Name one with --project"),
    ],
)
def test_what_is_not_there(world, download, words, message):
    world.configure(project=["vllm", "kern"])
    world.upload(f"{A}/{whl('1.0+cpu')}")
    world.upload(f"{B}/{whl('0.3', PURE, 'kern')}")
    code, said = download(*words)
    assert code == 1
    assert message in said
    assert not Path("dist").exists()


def test_each_main_project_has_its_own_release(world, download, run, url):
    world.configure(project=["vllm", "kern"])
    world.upload(KEY)
    world.upload(f"{B}/{whl('1.0', PURE, 'kern')}")
    download("1.0", "--project", "Kern")
    assert saved() == [whl("1.0", PURE, "kern")]
    assert f"of commit {A}" in run("find", "1.0", "--url", url)[1]
    assert f"of commit {B}" in run("find", "1.0", "--project", "kern", "--url", url)[1]
    assert "no default build of vllm" in run("find", B, "--url", url)[1]


@pytest.mark.parametrize("body", [b"short", b"long" * 10_000], ids=["short", "long"])
def test_other_bytes_leave_no_file(world, download, host, site, body):
    world.upload(KEY)
    wrong = answering(site, lambda r: Response(body) if r.path.endswith(".whl") else None)
    code, said = download("1.0", url=host(wrong))
    assert code == 1
    assert "does not have the SHA-256" in said
    assert saved() == []


@pytest.mark.parametrize("name", ["..%5C..%5Cvllm-1.0-py3-none-any.whl", "%1B[2J.whl"])
def test_a_name_that_is_not_plain_is_refused(world, download, host, site, name):
    world.upload(KEY)
    page = world.json("1.0/vllm/index.json")
    page["files"][0]["url"] = f"../../{A}/{name}"
    odd = answering(site, lambda r: Response(json.dumps(page)) if "/vllm/" in r.path else None)
    code, said = download("1.0", url=host(odd))
    assert code == 1
    assert "no valid name" in said
    assert "\x1b" not in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_file(world, host, site, number):
    world.upload(KEY, wheel_for(KEY, {"weights": os.urandom(2 << 20)}))
    is_under_way, may_end = threading.Event(), threading.Event()

    def stalling():
        yield bytes(1 << 20)
        is_under_way.set()
        may_end.wait(60)

    slow = host(answering(site, lambda r: Response(stalling()) if r.path.endswith("whl") else None))
    words = ["download", "1.0", "--url", slow, "--dest", "dist"]
    # A test run in the background inherits an ignored SIGINT.
    start = (
        "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "runpy.run_module('lambda_indexer.tools.cli', run_name='__main__')"
    )
    with subprocess.Popen([sys.executable, "-c", start, *words], stderr=subprocess.PIPE) as process:
        assert is_under_way.wait(60)
        process.send_signal(number)
        said = process.stderr.readline()
        may_end.set()
    assert b"Interrupted" in said
    assert process.returncode == 130
    assert saved() == []


@pytest.mark.parametrize(
    ("name", "header", "reason"),
    [
        (whl("1.0+cu129"), None, "a local version (+cu129)"),
        (whl("1.0", "cp38-abi3-linux_x86_64"), None, "auditwheel repair"),
        (whl("1.0", "cp38-abi3-freebsd_14_amd64"), None, "platform tag freebsd_14_amd64"),
        (whl("1.0", project="VLLM"), None, "does not start with 'vllm-'"),
        (NAME, "Requires-Dist: a @ https://example.com/a.zip", "requires a by a direct URL"),
        (NAME, "Classifier: Private :: Do Not Upload", "forbids an upload"),
        (NAME, "Description-Content-Type: text/html", "its metadata is invalid"),
        (NAME, "Novelty: 1", "unknown or malformed field, 'novelty'"),
        (NAME, "Summary: " + "x" * 513, "summary is longer"),
    ],
    ids=lambda text: str(text)[:24],
)
def test_it_names_what_pypi_would_refuse(world, download, name, header, reason):
    world.upload(f"{A}/{name}", header and with_metadata(name, pkg_info("vllm", "1.0", header)))
    code, said = download("1.0")
    assert code == 0
    assert f"PyPI would refuse {name}: " in said
    assert reason in said
    assert saved() == [name]
    assert download("1.0", "--strict")[0] == 1


def test_a_license_file_in_older_metadata_is_no_obstacle(world, download):
    metadata = pkg_info("vllm", "1.0", "License-File: LICENSE").replace(b"2.4", b"2.1")
    world.upload(KEY, with_metadata(KEY, metadata))
    assert download("1.0", "--strict")[0] == 0


def test_a_wheel_variant_is_named(world, download):
    world.configure(wheel_variants=True, wheel_labels=["cu130"])
    world.upload(KEY)
    world.upload(labelled(KEY, "cu130"))
    assert "it is a wheel variant (the label cu130)" in download("1.0", "--variant", "auto")[1]


def test_the_size_limit_is_only_a_warning(world, download, monkeypatch):
    monkeypatch.setattr(pypi, "DEFAULT_SIZE_LIMIT", 100)
    world.upload(KEY)
    code, said = download("1.0", "--strict")
    assert code == 0
    assert "past PyPI's default limit" in said


def test_an_attestation_of_a_rebuild_is_left_out(world, download, host, site):
    world.upload(KEY)
    rebuild(world)
    world.put(f"{KEY}.publish.attestation", attestation_of(world.read(KEY)))
    world.put(f"{KEY}.slsa.attestation", b"<html>")
    _, said = download("1.0")
    assert saved() == [NAME]
    assert "publish.attestation is left out: its statement names other bytes" in said
    assert "slsa.attestation is left out: it is not a PEP 740 attestation" in said
    assert download("1.0", "--strict")[0] == 1
    assert download("1.0", url=host(failing(site, ".attestation", 503)))[0] == 1


@pytest.mark.parametrize("comes_first", [True, False])
def test_a_retry_does_not_cost_a_release_its_attestation(world, download, comes_first):
    key, attestation = f"{KEY}.publish.attestation", attestation_of(wheel_for(KEY))
    if not comes_first:
        world.upload(KEY)
    world.put(key, attestation)
    world.upload(KEY)
    rebuild(world)
    world.put(key, attestation_of(world.read(KEY)))
    world.notify(KEY)
    assert download("1.0", "--strict")[0] == 0
    assert Path("dist", f"{NAME}.publish.attestation").read_bytes() == attestation
    assert world.do("verify")["ok"]


def test_a_release_that_lacks_one_of_its_commits_wheels_is_not_ready(world, download):
    for key in (KEY, f"{A}/{whl('1.0', ARM)}", f"{A}/{whl('1.0+cpu')}"):
        world.upload(key)
    seal = seal_of(world, KEY)
    rebuild(world)
    del world.store.objects[seal]
    world.do("reindex")
    code, said = download("1.0", "--strict")
    assert (code, said.count("but not in the release")) == (1, 1)
    assert f"{NAME} is uploaded, but" in said
    assert "twine upload" not in said


def test_twine_publishes_the_folder_with_its_attestations(world, download, host):
    world.upload(KEY)
    attestation = attestation_of(world.read(KEY))
    world.put(f"{KEY}.publish.attestation", attestation)
    _, said = download("1.0")
    assert "signatures are not verified" in said
    assert "twine upload --attestations dist/*" in said
    received = []

    @Request.application
    def registry(request):
        file = request.files["content"]
        received.append((file.filename, file.read(), json.loads(request.form["attestations"])))
        return Response()

    flags = ["--repository-url", host(registry), "-u", "a", "-p", "b", "--non-interactive"]
    command = [sys.executable, "-m", "twine", "upload", *flags, "--attestations", "dist/*"]
    subprocess.run(command, env={"HOME": os.getcwd()}, check=True)
    assert received == [(NAME, wheel_for(KEY), [json.loads(attestation)])]


def test_find_gives_a_releases_seal_and_takes_the_commit_from_its_link(world, run, url):
    world.upload(KEY)
    rebuild(world)
    answer = json.loads(run("find", "1.0.0", "--url", url, "--json")[1])
    sealed = f"{url}/_sealed/{A}/{hashlib.sha256(wheel_for(KEY)).hexdigest()}/{NAME}"
    assert (answer["release"], answer["commit"]) == ("1.0", A)
    assert answer["wheels"][0]["url"] == sealed
    assert answer["wheels"][0]["pip"] == f"pip install {sealed} --extra-index-url {url}/1.0/cu129/"
    assert json.loads(run("find", sealed, "--url", url, "--json")[1])["commit"] == A
    assert "has no release 2.0" in run("find", "2.0", "--url", url)[1]
