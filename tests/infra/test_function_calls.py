"""The real function, through every action, needs what its role grants and no more."""

import json

import pytest

from lambda_indexer.config import parse_config
from lambda_indexer.operations.payload import ACTIONS
from lambda_indexer.tools.local.server import serve
from tests.infra.audit import FUNCTION_KEY, audited_stack, function_policy
from tests.infra.iam_simulate import allows, refused
from tests.infra.stand_ins import create_distribution, wait_for
from tests.support.aws.endpoint import Endpoint
from tests.support.builds import CONFIG, A, B, commit, dev, wheel_for, whl
from tests.support.live import Live
from tests.support.programs import need

KINDS = {"sdists": True, "link_hosts": ["files.example.com"]}
SETTINGS = parse_config(CONFIG | KINDS | {"copies": True, "nightly": {"keep": 1}})
OTHER_KINDS = [f"{commit(1)}/vllm-0.1.dev1.tar.gz", f"{commit(1)}/links.txt"]
PAYLOADS = [
    {"action": "reindex"},
    {"action": "sweep"},
    {"action": "status"},
    {"action": "verify", "hashes": True},
    {"action": "yank", "commit": A},
    {"action": "unyank", "commit": A},
    {"action": "exclude", "commit": commit(2)},
    {"action": "include", "commit": commit(2)},
    {"action": "release", "commit": A, "version": "0.11.2"},
    {"action": "retire", "variant": "cpu"},
    {"action": "unretire", "variant": "cpu"},
    {"action": "pin", "commit": A},
    {"action": "unpin", "commit": A},
    {"action": "prune", "older_than_days": 0, "confirm": True},
    {"action": "redrive"},
]


@pytest.fixture(scope="module")
def exercised():
    """The role's statements, and the calls that the function made."""
    need("terraform", "tofu")
    with serve(Endpoint()) as endpoint:
        environment = {"WHEEL_INDEX_DISTRIBUTION_ID": create_distribution(endpoint)}
    environment["WHEEL_INDEX_EVENT_SOURCE"] = "wheel-index"
    with audited_stack(SETTINGS, bucket="audited", environment=environment) as stack:
        live = Live(stack)
        live.put("builds/index.html", b"<p>Someone else's page, which is kept")
        for key in OTHER_KINDS:
            live.put(key, b"# nothing")
        live.upload(dev(1), f"{A}/{whl('0.11.2')}", f"/{B}/{whl('0.1.dev0')}")
        live.upload(dev(2), dev(2, "cpu"))
        live.put(dev(2), wheel_for(dev(2), {"rebuilt": b"other bytes"}))
        stack.sqs.send_message(QueueUrl=stack.dead_letters.url, MessageBody='{"Records": []}')
        for payload in PAYLOADS:
            stack.wait_until_idle()
            assert not {"error", "errorMessage"} & live.invoke(**payload).keys()
        stack.wait_until_idle()
        assert live.fetch(dev(1)) is None, "prune deleted nothing"
        assert [key for key in OTHER_KINDS if live.fetch(key)] == []
        stack.s3.delete_object(Bucket="audited", Key=f"{A}/{whl('0.11.2')}")
        live.invoke(action="reindex", commit=A)  # withdraws the seal
        stack.sqs.send_message(QueueUrl=stack.uploads.url, MessageBody=json.dumps("no event"))
        calls = stack.aws.on_request.calls[FUNCTION_KEY]
        wait_for(lambda: "sqs:ChangeMessageVisibility" in {call.action for call in list(calls)})
    return function_policy(stack, SETTINGS, environment), calls


def test_every_action_is_exercised():
    assert {payload["action"] for payload in PAYLOADS} == set(ACTIONS)


def test_every_call_is_allowed(exercised):
    assert refused(*exercised) == []


def test_every_grant_is_needed(exercised):
    statements, calls = exercised
    unused = {
        (statement["Sid"], action)
        for statement in statements
        for action in statement["Action"]
        if statement["Effect"] == "Allow"
        and not any(call.action == action and allows([statement], call) for call in calls)
    }
    # Lambda itself writes the log, and only a copy of over 5 GB that fails is aborted.
    aborts = {
        (sid, "s3:AbortMultipartUpload") for sid in ("KeepSeals", "WriteCopies", "KeepReplaced")
    }
    assert unused == {("Log", "logs:CreateLogStream"), ("Log", "logs:PutLogEvents"), *aborts}


def test_the_audit_fails_on_a_call_that_the_role_lacks():
    need("terraform", "tofu")
    # The function is told to make copies, and the role is rendered without them.
    environment = {"WHEEL_INDEX_CONFIG": json.dumps({"copies": True})}
    with (
        pytest.raises(AssertionError, match=r"s3:PutObject.*/nightly/vllm-"),
        audited_stack(parse_config({}), bucket="unaudited", environment=environment) as stack,
    ):
        Live(stack).upload(dev(1))
