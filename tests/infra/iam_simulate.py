"""Judges calls against policies with @cloud-copilot/iam-simulate, a model of IAM by others."""

import atexit
import json
import os
import re
import subprocess
from functools import cache, partial
from pathlib import Path

from tests.infra.terraform import ACCOUNT
from tests.support.programs import TOOLS, missing, need

CLOUDFRONT = "cloudfront.amazonaws.com"
_HASH = re.compile("[0-9a-f]{32,}")
_LIBRARIES = TOOLS / "iam/node_modules"
_ROLE = f"arn:aws:iam::{ACCOUNT}:role/under-test"
# KMS heeds a role's policy only if the key's own lets it, as this one, AWS's default, does.
_KEY_POLICY = [
    {
        "Effect": "Allow",
        "Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"},
        "Action": "kms:*",
        "Resource": "*",
    }
]


def allows(statements, call, principal=None):
    """Whether a role with these statements may make the call.

    With a `principal`, they are the resource's own policy, and that principal makes the call.
    """
    if principal:
        of_role, of_resource = [], statements
    else:
        of_role, of_resource = statements, _KEY_POLICY if call.action.startswith("kms:") else []
    simulation = {
        "request": {
            "principal": principal or _ROLE,
            "action": call.action,
            "resource": {"resource": call.resource, "accountId": ACCOUNT},
            "contextVariables": dict(call.context),
        },
        "identityPolicies": [{"name": "role", "policy": _policy(of_role)}] if of_role else [],
        "resourcePolicy": _policy(of_resource) if of_resource else None,
        "serviceControlPolicies": [],
        "resourceControlPolicies": [],
    }
    print(json.dumps(simulation), file=_simulator().stdin, flush=True)
    reply = json.loads(_simulator().stdout.readline())
    # A policy that is not valid, or a call that AWS does not have, must not pass for a refusal.
    assert "errors" not in reply, (call, reply["errors"])
    assert not reply["ignored"], (
        f"iam-simulate passed over these keys of {call}: {reply['ignored']}"
    )
    return reply["verdict"] == "Allowed"


def refused(statements, calls):
    """The calls that a role with these statements may not make."""
    policy = json.dumps(statements)
    return sorted(call for call in set(calls) if not _verdict(policy, _with_plain_hashes(call)))


@cache
def _verdict(policy, call):
    return allows(json.loads(policy), call)


def _with_plain_hashes(call):
    """Most calls differ only in hashes, of which a policy sees the length and the first digit."""
    return call.edited(partial(_HASH.sub, lambda found: found[0][0].ljust(len(found[0]), "0")))


def need_simulator():
    """The path of node, if that and the simulator are installed."""
    if not (_LIBRARIES / "@cloud-copilot/iam-simulate").is_dir():
        missing("iam-simulate")
    return need("node")


def _policy(statements):
    return {"Version": "2012-10-17", "Statement": statements}


@cache
def _simulator():
    """One process for the whole run, since it takes far longer to start than to answer."""
    process = subprocess.Popen(
        [need_simulator(), Path(__file__).with_suffix(".js")],
        env=os.environ | {"NODE_PATH": str(_LIBRARIES)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.communicate)  # which closes its input, and so ends it
    return process
