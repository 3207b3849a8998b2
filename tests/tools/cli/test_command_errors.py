"""`wheel-index` answers trouble with one line, never a traceback."""

import base64
import os
import signal
import subprocess
import sys
import threading
import zlib

import pytest

from lambda_indexer.errors import RequestError
from lambda_indexer.tools.cli.main import main
from lambda_indexer.tools.local.aws import local_client
from lambda_indexer.tools.local.server import serve
from tests.support.aws.endpoint import Endpoint
from tests.support.builds import dev, wheel_for

COMMAND = [
    sys.executable,
    "-c",
    "import sys, lambda_indexer.tools.cli.main as m; sys.exit(m.main())",
]


@pytest.fixture
def bucket(request):
    """The endpoint, a client, the bucket's name and the flags that lead there."""
    endpoint, name = Endpoint(), request.node.name[5:40].replace("_", "-").strip("-")
    with serve(endpoint) as url:
        s3 = local_client("s3", url)
        s3.create_bucket(Bucket=name)
        s3.put_object(Bucket=name, Key=dev(1), Body=wheel_for(dev(1)))
        yield endpoint, s3, name, ["--bucket", name, "--endpoint-url", url]


def test_a_closed_pipe(tmp_path):
    (tmp_path / "c.json").write_text("{}")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, "check-config", tmp_path / "c.json"], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert done.stderr == b"error: Nothing reads the output.\n"
    assert done.returncode == 1


@pytest.mark.parametrize("where", ["--bucket", "--function"])
def test_an_endpoint_with_no_scheme(capsys, where):
    assert main(["status", where, "wheels", "--endpoint-url", "127.0.0.1:1"]) == 1
    assert "must start with http://" in capsys.readouterr().err


@pytest.mark.parametrize("depth", [300, 900, 100_000])
@pytest.mark.parametrize("form", ["variants = {}", '{{"variants": {}}}'])
def test_a_deeply_nested_config(tmp_path, capsys, form, depth):
    (tmp_path / "config").write_text(form.format("[" * depth + "]" * depth))
    assert main(["check-config", str(tmp_path / "config")]) == 1
    assert len(capsys.readouterr().err) < 300


def test_a_deeply_nested_cursor_or_field(world):
    cursor = base64.urlsafe_b64encode(zlib.compress(b"[" * 100_000)).decode()
    nested = []
    for _ in range(5000):
        nested = [nested]
    for payload in ({"cursor": cursor}, {"cursor": nested}):
        with pytest.raises(RequestError, match="cursor: "):
            world.do("verify", **payload)
    with pytest.raises(RequestError, match="Unknown action"):
        world.do(nested)


def test_ctrl_c_in_a_reindex(bucket):
    endpoint, _, _, where = bucket
    reached, resume = threading.Event(), threading.Event()

    def stall(request):
        if request.path.endswith(".whl"):
            reached.set()
            resume.wait(60)

    endpoint.on_request = stall
    process = subprocess.Popen(
        [*COMMAND, "reindex", *where],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert reached.wait(60)
    process.send_signal(signal.SIGINT)
    resume.set()
    assert process.communicate()[1] == "error: Interrupted. It is safe to run it again.\n"
    assert process.returncode == 130
    state = bucket[1].get_object(Bucket=bucket[2], Key="_state/reindex.json")["Body"].read()
    assert b'"is_stopped":true' in state


def test_changed_files_are_invalidated_or_named(bucket, capsys, monkeypatch):
    _, s3, name, where = bucket
    calls = []
    monkeypatch.setattr(
        "lambda_indexer.storage.aws.cdn.invalidate", lambda *call: calls.append(call)
    )
    main(["reindex", *where])
    for n, flags in enumerate(([], ["--distribution-id", "E1"])):
        s3.put_object(Bucket=name, Key=dev(1), Body=wheel_for(dev(1), {f"{n}": b""}))
        main(["reindex", *where, *flags])
    assert capsys.readouterr().err.count("A CDN may go on serving the old bytes") == 1
    assert calls == [("E1", [dev(1), f"{dev(1)}.metadata"])]
