"""`serve` as a process: its start, its events, its log, and its ends."""

import json
import os
import signal
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from werkzeug.wrappers import Response

from lambda_indexer.tools.local.aws import Moto
from tests.support.builds import A, dev, wheel_for, whl
from tests.support.events import notification
from tests.support.fronts import answering, host  # noqa: F401
from tests.support.minio import free_port, minio_server
from tests.support.seaweedfs import seaweedfs_server
from tests.support.served import UPLOAD_TOKEN, Hosting, eventually

NO_SCANS = ("--scan-every", "3600")
BEARER = f"Bearer {UPLOAD_TOKEN}"
RELEASE = f"{A}/{whl('1.0')}"


def tell(index, key, authorization=BEARER):
    body = json.dumps(notification(index.bucket, key))
    return index.ask("_events", "POST", body, authorization=authorization).status


def is_idle(index):
    return json.loads(index.ask("_health").data)["commits_waiting"] == 0


def assert_installs(index, key, channel):
    for client in ("pip", "uv"):
        assert (
            index.install(client, f"vllm --pre --extra-index-url BASE/{channel}", "x86_64") == key
        )


def test_minios_own_webhook_lists_an_upload_and_unlists_a_delete(tmp_path):
    port = free_port()
    webhook = {
        "MINIO_NOTIFY_WEBHOOK_ENABLE_INDEX": "on",
        "MINIO_NOTIFY_WEBHOOK_ENDPOINT_INDEX": f"http://127.0.0.1:{port}/_events",
        "MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_INDEX": UPLOAD_TOKEN,
    }
    rule = {
        "QueueArn": "arn:minio:sqs::INDEX:webhook",
        "Events": ["s3:ObjectCreated:*", "s3:ObjectRemoved:*"],
    }
    with minio_server(tmp_path, **webhook) as endpoint:
        index = Hosting(endpoint, tmp_path)
        with index.serving(*NO_SCANS, port=port):
            assert index.doctor("--only", "events", "--wait", "1")["events"]["status"] != "ok"
            index.s3.put_bucket_notification_configuration(
                Bucket=index.bucket, NotificationConfiguration={"QueueConfigurations": [rule]}
            )
            assert index.doctor("--only", "events")["events"]["status"] == "ok"
            key = index.put(dev(1, "cpu"))
            index.wait_for("nightly/cpu/vllm/", "dev1")
            assert_installs(index, key, "nightly/cpu")
            index.s3.delete_object(Bucket=index.bucket, Key=key)
            eventually(lambda: index.ask("nightly/cpu/vllm/").status == 404)
            assert "ERROR" not in index.logged


def test_on_seaweedfs_the_scan_lists_uploads(tmp_path):
    with seaweedfs_server(tmp_path) as endpoint:
        index = Hosting(endpoint, tmp_path)
        with index.serving("--scan-every", "0.5"):
            index.put(RELEASE), index.put(dev(1, "cpu"))
            index.wait_for("stable/vllm/", whl("1.0"))
            index.wait_for("nightly/cpu/vllm/", "dev1")
            assert_installs(index, RELEASE, "stable")
            assert_installs(index, dev(1, "cpu"), "nightly/cpu")
            results = index.doctor("--skip", "events").values()
            assert [each for each in results if each["status"] not in ("ok", "skipped")] == []
            eventually(lambda: index.operate("verify")["ok"])


def test_killed_in_a_burst_it_mends_everything_at_its_next_start(hosting):
    keys = [RELEASE, *(dev(n, v) for n in range(12) for v in ("", "cpu"))]
    with hosting.serving(*NO_SCANS) as process:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(hosting.put, keys))
            assert set(pool.map(lambda key: tell(hosting, key), keys)) == {202}
        eventually(lambda: hosting.keys("_state/commits/"))
        process.kill()
    assert not hosting.operate("verify")["ok"]
    with hosting.serving(*NO_SCANS):
        assert hosting.operate("verify")["ok"]
        assert_installs(hosting, dev(11), "nightly")


def test_two_servers_share_a_bucket(hosting):
    other = Hosting(hosting.endpoint, hosting.scratch(), None, hosting.bucket)
    keys = [dev(n, label) for n in range(4) for label in ("", "cpu")]
    with hosting.serving(*NO_SCANS), other.serving(*NO_SCANS):
        for key, index in zip(map(hosting.put, keys), [hosting, other] * 4, strict=True):
            tell(index, key)
        eventually(lambda: is_idle(hosting) and is_idle(other))
        assert hosting.operate("verify")["ok"]
        assert b"dev3" in other.ask("nightly/vllm/").data


def test_a_server_that_follows_the_config_turns_private_with_no_scan(hosting):
    hosting.put(dev(1))
    hosting.operate("reindex", "--config", "config.json")
    with hosting.serving(*NO_SCANS, config=()):
        assert hosting.ask("nightly/vllm/").status == 200
        hosting.configure({"private": True})
        hosting.operate("reindex", "--config", "config.json")
        eventually(lambda: hosting.ask("nightly/vllm/").status == 401, seconds=30)


def test_sigterm_lets_a_download_end(hosting):
    body = os.urandom(40 << 20)
    hosting.put("large.zip", body)
    with hosting.serving() as process, urllib.request.urlopen(f"{hosting.url}/large.zip") as reply:
        start = reply.read(1)
        process.send_signal(signal.SIGTERM)
        assert start + reply.read() == body
        assert process.wait(60) == 0
    assert [json.loads(line)["level"] for line in hosting.logged.splitlines()].count("ERROR") == 0


def test_events_need_the_token_and_the_log_never_has_one(hosting):
    read_token = hosting.operate("token", "add", "reader")["token"]
    with hosting.serving(*NO_SCANS):
        key = hosting.put(dev(1))
        for wrong in ("", "Bearer ", BEARER + "0", f"Bearer {read_token}", UPLOAD_TOKEN):
            assert tell(hosting, key, wrong) == 401
        for body, status in (("{", 400), ("{}", 400), ('{"Records": [1]}', 400)):
            assert hosting.ask("_events", "POST", body, authorization=BEARER).status == status
        assert hosting.keys("nightly/") == []
        assert tell(hosting, key) == 202
        hosting.wait_for("nightly/vllm/", "dev1")
        login = urllib3.make_headers(basic_auth=f"me:{read_token}")
        hosting.ask(f"{read_token}/{UPLOAD_TOKEN}/?token=in-a-query", **login)
    assert "GET /***/***/" in hosting.logged
    for secret in (UPLOAD_TOKEN, read_token, "in-a-query", login["authorization"]):
        assert secret not in hosting.logged


def test_by_default_it_takes_no_post_and_listens_on_loopback(hosting):
    with hosting.serving(WHEEL_INDEX_UPLOAD_TOKEN=""):
        assert tell(hosting, dev(1), "Bearer ") == 401
        no_password = urllib3.make_headers(basic_auth="ci:")
        assert hosting.ask(f"_upload/{A}/", "POST", **no_password).status == 401
        assert "Serving at http://127.0.0.1:" in hosting.logged


def test_a_download_may_go_straight_to_the_store(hosting):
    key = hosting.put(dev(1, "cpu"))
    with hosting.serving("--redirect-downloads"):
        reply = hosting.ask(key)
        assert (reply.status, reply.headers["cache-control"]) == (302, "no-store")
        assert reply.headers["location"].startswith(hosting.endpoint)
        assert urllib3.request("GET", reply.headers["location"]).data == wheel_for(key)
        assert hosting.ask(f"{key}.metadata").status == 200
        assert hosting.ask(dev(2)).status == 404
        assert_installs(hosting, key, "nightly/cpu")
    assert "X-Amz" not in hosting.logged


def test_a_store_that_fails_is_no_404_and_its_events_are_tried_again(host, tmp_path):  # noqa: F811
    faults = []
    index = Hosting(host(answering(Moto(), lambda _: faults[0] if faults else None)), tmp_path)
    with index.serving(*NO_SCANS):
        key = index.put(dev(1))
        faults.append(Response(status=403))
        assert index.ask("nightly/vllm/").status == 502
        assert index.ask("_health").status == 503
        tell(index, key)
        eventually(lambda: f"Indexing {key[:40]} failed" in index.logged)
        faults.clear()
        index.wait_for("nightly/vllm/", "dev1")


def test_a_download_that_is_given_up_is_not_read_to_its_end(host, tmp_path):  # noqa: F811
    sent, ended = [], []

    def chunks():
        try:
            while len(sent) < 1000:
                sent.append(1)
                yield bytes(1 << 20)
        finally:
            ended.append(len(sent))

    def endless(request):
        length = {"Content-Length": str(1000 << 20)}
        return Response(chunks(), headers=length) if request.path.endswith(".zip") else None

    index = Hosting(host(answering(Moto(), endless)), tmp_path)
    with index.serving():
        with urllib.request.urlopen(f"{index.url}/large.zip") as reply:
            reply.read(1)
        assert eventually(lambda: ended)[0] < 100


def without_conditions(application):
    def front(environ, start):
        kept = {name: value for name, value in environ.items() if not name.startswith("HTTP_IF_")}
        return application(kept, start)

    return front


def test_it_refuses_a_store_that_ignores_conditions_and_so_does_the_doctor(host, tmp_path):  # noqa: F811
    index = Hosting(host(without_conditions(Moto())), tmp_path, url="http://127.0.0.1:1")
    done = index.run("wheel-index", "serve", "--bucket", index.bucket, "--port", 0)
    assert (done.returncode, "ignores If-None-Match" in done.stderr) == (1, True)
    assert index.doctor("--only", "conditional-puts")["conditional-puts"]["status"] == "failed"


@pytest.mark.parametrize("cause", ["short enough to guess", "Cannot listen", "NoSuchBucket"])
def test_a_start_that_cannot_work_says_why(hosting, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1] if "listen" in cause else 0
        bucket = "no-such" if "Bucket" in cause else hosting.bucket
        token = "secret" if "guess" in cause else ""
        command = ("wheel-index", "serve", "--bucket", bucket, "--port", port)
        done = hosting.run(*command, WHEEL_INDEX_UPLOAD_TOKEN=token)
    assert done.returncode == 1
    assert cause in done.stderr


def test_the_doctor_on_a_bare_public_minio(hosting):
    hosting.put(dev(1))
    hosting.operate("reindex")
    statement = {"Effect": "Allow", "Principal": {"AWS": ["*"]}, "Action": ["s3:GetObject"]}
    statement["Resource"] = [f"arn:aws:s3:::{hosting.bucket}/*"]
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    hosting.s3.put_bucket_policy(Bucket=hosting.bucket, Policy=policy)
    hosting.url = f"{hosting.endpoint}/{hosting.bucket}"
    results = hosting.doctor()
    for check, advice in [
        ("accept", "wheel-index serve"),
        ("state-hidden", "Make the bucket private"),
        ("state-private", "mc anonymous set none"),
    ]:
        assert results[check]["status"] == "failed"
        assert advice in results[check]["remedy"]
    for word in ("CloudFront", "module", "terraform", "--function"):
        assert word not in json.dumps(results)
