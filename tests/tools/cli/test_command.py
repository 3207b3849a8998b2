"""`wheel-index`, and `aws lambda invoke`, against the local stack."""

import json
import re

import pytest

from lambda_indexer.operations.repair import audit
from lambda_indexer.tools.cli.main import main
from lambda_indexer.tools.local.aws import local_client
from lambda_indexer.tools.local.server import serve
from tests.support.aws.endpoint import Endpoint
from tests.support.builds import commit, dev


@pytest.fixture(scope="module")
def live(start_stack):
    live = start_stack()
    live.upload(dev(1), dev(2), dev(2, "npu"))
    return live


@pytest.fixture
def run(capsys):
    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(params=["function", "bucket"])
def where(request, live):
    name = "wheel-index" if request.param == "function" else live.stack.bucket
    return f"--{request.param}", name, "--endpoint-url", live.stack.endpoint


def test_aws_lambda_invoke(live):
    out = live.scratch() / "reply.json"
    command = ["aws", "lambda", "invoke", "--endpoint-url", live.stack.endpoint]
    live.run(*command, "--function-name", "wheel-index", "--payload", '{"action": "status"}', out)
    assert json.loads(out.read_text())["nightly"][0]["commit"] == commit(2)


def test_both_forms_give_the_same_reply(live, run, where):
    code, out, _ = run("status", "--commit", commit(2)[:7], "--json", *where)
    assert (code, json.loads(out)) == (0, live.invoke(action="status", commit=commit(2)))


def test_tables(run, where):
    _, out, _ = run("status", *where)
    header, row = (line.split() for line in out.splitlines()[2:4])
    assert dict(zip(header[:7], row, strict=False)) == {
        "PROJECT": "vllm",
        "VARIANT": "cu129",
        "DEFAULT": "yes",
        "PLATFORM": "linux_x86_64",
        "PYTHON": "cp38-abi3",
        "VERSION": f"0.1.dev2+g{commit(2)[:9]}",
        "COMMIT": commit(2)[:12],
    }


@pytest.fixture
def every_step_is_shown(monkeypatch):
    monkeypatch.setattr("lambda_indexer.tools.progress._SECONDS_BETWEEN_LOG_LINES", 0)


@pytest.mark.usefixtures("every_step_is_shown")
def test_reindex_shows_progress_and_waits_for_its_end(live, run, where):
    live.put("nightly/vllm/index.html", b"edited")
    assert run("verify", *where)[0] == 1
    code, out, err = run("reindex", *where)
    assert code == 0
    assert "state: finished" in out
    assert re.search(r"\b(\d+) of \1\b", err)
    assert run("verify", *where)[0] == 0


@pytest.mark.usefixtures("every_step_is_shown")
def test_cursors_are_followed_and_their_replies_added_up(live, run, monkeypatch):
    where = ("--bucket", live.stack.bucket, "--endpoint-url", live.stack.endpoint)
    command = ("reindex", "--dry-run", "--reread", "--json", *where)
    whole = json.loads(run(*command)[1])
    monkeypatch.setattr(audit, "SLICE_FOLDERS", 1)
    _, out, err = run(*command, "--seconds", "0")
    paged = json.loads(out)
    assert "commits so far" in err
    assert [row["commit"] for row in paged.pop("nightly")] == [
        row["commit"] for row in whole.pop("nightly")
    ]
    assert paged == whole


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["status", "--commit", "ffff", "--function", "wheel-index"], "no commit in the bucket"),
        (["status", "--function", "other"], "Function not found"),
        (["reindex", "--bucket", "no-such-bucket"], "NoSuchBucket"),
        (["status", "--bucket", "b", "--config", "none.toml"], "Cannot read the config"),
        (["status"], "Give --function"),
        (["exclude", "--versions", "1.0", "--bucket", "b"], "versions: expected a PEP 440"),
    ],
)
def test_a_failure_is_one_line_and_a_non_zero_exit(live, run, words, message):
    code, out, err = run(*words, "--endpoint-url", live.stack.endpoint)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_a_key_cannot_steer_the_terminal(live, run, where):
    live.put(f"{commit(5)}/\x9b2J.whl", b"x")
    out = run("status", "--commit", commit(5), *where)[1]
    live.stack.s3.delete_object(Bucket=live.stack.bucket, Key=f"{commit(5)}/\x9b2J.whl")
    assert "\\x9b2J.whl" in out
    assert "\x9b" not in out


@pytest.mark.parametrize("header", ["If-Match", "If-None-Match"])
def test_a_store_that_ignores_conditions_is_refused(run, header):
    endpoint, bucket = Endpoint(), f"lax-{header.lower()}"
    endpoint.on_request = lambda request: request.environ.pop(
        f"HTTP_{header.upper().replace('-', '_')}", None
    )
    with serve(endpoint) as url:
        s3 = local_client("s3", url)
        s3.create_bucket(Bucket=bucket)
        code, _, err = run("reindex", "--bucket", bucket, "--endpoint-url", url)
        assert (code, f"ignores {header}" in err) == (1, True)
        assert s3.list_objects_v2(Bucket=bucket)["KeyCount"] == 0


def test_an_index_is_never_run_under_a_guessed_config(start_stack, run):
    live = start_stack()
    live.upload(dev(1))
    live.stack.s3.delete_object(Bucket=live.stack.bucket, Key="index.json")
    code, _, err = run(
        "reindex", "--bucket", live.stack.bucket, "--endpoint-url", live.stack.endpoint
    )
    assert (code, "pass --config" in err) == (1, True)
