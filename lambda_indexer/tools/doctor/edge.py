"""Checks that the edge function runs well within the time that CloudFront allows it."""

import base64
import json
from typing import Any

from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import FailedError, SkippedError, needing
from lambda_indexer.tools.doctor.serving import PIPS_ACCEPT

# A percentage of the allowed time. Above it a slow run may pass the limit, and be throttled.
_MOST_UTILIZATION = 70
# A page, a folder that is redirected, and a wheel.
_PATHS = ("/nightly/cpu/project/", "/v1.0/CPU/simple/project", f"/{'a' * 40}/project-1.0+cpu.whl")
# Made up, so that a private index's function hashes it and asks its store.
_AUTHORIZATION = "Basic " + base64.b64encode(b"doctor:no-token").decode()


def edge_function_is_quick(deployment: Deployment) -> str:
    deployment.require_aws()
    name = deployment.name
    if deployment.is_off_lambda:
        raise SkippedError("The function does not run on Lambda, and has no distribution.")
    with needing("cloudfront:DescribeFunction and cloudfront:TestFunction"):
        cloudfront = deployment.client("cloudfront")
        live = {"Name": name, "Stage": "LIVE"}
        try:
            etag = cloudfront.describe_function(**live)["ETag"]
        except cloudfront.exceptions.NoSuchFunctionExists:
            raise SkippedError(
                f"CloudFront has no function {name}, as for a nested index or your own CDN."
            ) from None
        results = {
            path: cloudfront.test_function(**live, IfMatch=etag, EventObject=_event(path))
            for path in _PATHS
        }
    utilization = max(_utilization(path, reply["TestResult"]) for path, reply in results.items())
    detail = f"The edge function takes up to {utilization}% of the time that CloudFront allows."
    if utilization > _MOST_UTILIZATION:
        raise FailedError(
            detail,
            "CloudFront answers 503 when it throttles a slow function. Name fewer aliases and "
            "projects in the config, since the function holds each of them.",
        )
    return detail


def _event(path: str) -> bytes:
    headers = {"accept": {"value": PIPS_ACCEPT}, "authorization": {"value": _AUTHORIZATION}}
    event = {
        "version": "1.0",
        "context": {"eventType": "viewer-request"},
        "viewer": {"ip": "192.0.2.1"},
        "request": {
            "method": "GET",
            "uri": path,
            "headers": headers,
            "querystring": {},
            "cookies": {},
        },
    }
    return json.dumps(event).encode()


def _utilization(path: str, result: dict[str, Any]) -> int:
    if error := result.get("FunctionErrorMessage"):
        raise FailedError(
            f"The edge function fails on {path}: {error}",
            "`terraform apply` puts back the module's own code.",
        )
    return int(result["ComputeUtilization"])
