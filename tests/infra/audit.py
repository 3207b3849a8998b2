"""A local stack that ends by checking its function's calls against the module's policy."""

import json
from contextlib import contextmanager
from functools import cache

from lambda_indexer.rules.keys import as_prefix
from tests.infra.calls import Recorder, distribution_arn
from tests.infra.iam_simulate import need_simulator, refused
from tests.infra.terraform import render_policies
from tests.support.aws.stack import local_stack
from tests.support.programs import need

FUNCTION_KEY = "function"


def suffixes_of(config):
    """The kinds of upload that the module grants rights for."""
    is_on = {".whl": True, ".tar.gz": config.sdists, "/links.txt": config.link_hosts}
    return [suffix for suffix in is_on if is_on[suffix]]


def function_policy(stack, config, environment):
    """As the module renders it for a function with these settings."""
    return render_policies(stack.bucket, **_variables(stack, config, environment))["function"]


def _variables(stack, config, environment):
    distribution = environment.get("WHEEL_INDEX_DISTRIBUTION_ID")
    return {
        "prefix": as_prefix(environment.get("WHEEL_INDEX_PREFIX", "")),
        "queue_arns": [queue.arn for queue in (stack.uploads, stack.work, stack.dead_letters)],
        "distribution_arn": distribution_arn(distribution) if distribution else None,
        "suffixes": suffixes_of(config),
        "nested": config.nested,
        "copies": config.copies,
        "allow_prune": environment.get("WHEEL_INDEX_ALLOW_PRUNE") != "false",
    }


def _refused(stack, config, environment, calls):
    """Stacks differ mostly in their bucket's name, so without it they share a policy."""

    def plain(text):
        return text.replace(stack.bucket, "wheels")

    policy = _policy(plain(json.dumps(_variables(stack, config, environment))))
    return refused(policy, (call.edited(plain) for call in calls))


@cache
def _policy(variables):
    return render_policies("wheels", **json.loads(variables))["function"]


@contextmanager
def audited_stack(config, *, environment=None, **options):
    """Takes what `local_stack` takes. The check needs Terraform and iam-simulate."""
    need("terraform", "tofu")
    need_simulator()
    environment = {**(environment or {}), "AWS_ACCESS_KEY_ID": FUNCTION_KEY}
    with local_stack(config, environment=environment, **options) as stack:
        indexes = [(stack, config, environment, Recorder())]
        for name, inner in stack.nested.items():
            variables = environment | {"WHEEL_INDEX_PREFIX": name}
            indexes.append((inner, options["nested"][name], variables, Recorder()))
        for each, *_, recorder in indexes:
            each.aws.on_request = recorder
        yield stack
    for *index, recorder in indexes:
        calls = _refused(*index, recorder.calls[FUNCTION_KEY])
        assert not calls, f"The function's role does not allow {calls}"
