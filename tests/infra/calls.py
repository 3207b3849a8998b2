"""Says which permissions AWS would ask of a request. One that it does not know fails the check."""

import io
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

from tests.infra.terraform import ACCOUNT

_CREDENTIAL = re.compile(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/")
_INVALIDATION = re.compile(r"/2020-05-31/distribution/(\w+)/invalidation")
_LIST_OPTIONS = {
    "list-type", "prefix", "delimiter", "start-after", "continuation-token", "encoding-type",
    "max-keys",
}  # fmt: skip
# (method, names in the query) -> (action, whether it makes the object)
_OBJECT_ACTIONS = {
    ("GET", ()): ("s3:GetObject", False),
    ("HEAD", ()): ("s3:GetObject", False),
    ("PUT", ()): ("s3:PutObject", True),
    ("DELETE", ()): ("s3:DeleteObject", False),
    ("POST", ("uploads",)): ("s3:PutObject", False),
    ("PUT", ("partNumber", "uploadId")): ("s3:PutObject", False),
    ("POST", ("uploadId",)): ("s3:PutObject", True),
    ("DELETE", ("uploadId",)): ("s3:AbortMultipartUpload", False),
}


@dataclass(frozen=True, order=True)
class Call:
    """A request as IAM sees it. `context` has its condition keys and their values."""

    action: str
    resource: str
    context: tuple[tuple[str, str], ...] = ()

    def edited(self, edit):
        """The call with a function applied to its resource and its context's texts."""
        context = tuple((key, edit(v) if isinstance(v, str) else v) for key, v in self.context)
        return Call(self.action, edit(self.resource), context)


class Recorder:
    """An `on_request` hook that keeps each access key's calls."""

    def __init__(self):
        self.calls = defaultdict(set)

    def __call__(self, request):
        if credential := _CREDENTIAL.search(request.headers.get("Authorization", "")):
            key, region, service = credential.groups()
            self.calls[key].update(_calls(request, region, service))


def _calls(request, region, service):
    path = unquote(request.environ["RAW_URI"].partition("?")[0])
    if service == "s3" and (calls := _s3_calls(request, path[1:])):
        return calls
    if service == "sqs":
        queue = _json_of(request).get("QueueUrl", "").rpartition("/")[2]
        operation = request.headers["X-Amz-Target"].partition(".")[2].removesuffix("Batch")
        return [Call(f"sqs:{operation}", f"arn:aws:sqs:{region}:{ACCOUNT}:{queue}")]
    if request.headers.get("X-Amz-Target") == "AWSEvents.PutEvents":
        bus = f"arn:aws:events:{region}:{ACCOUNT}:event-bus/default"
        sources = {entry["Source"] for entry in _json_of(request)["Entries"]}
        return [Call("events:PutEvents", bus, (("events:source", (each,)),)) for each in sources]
    if request.method == "POST" and (match := _INVALIDATION.fullmatch(path)):
        return [Call("cloudfront:CreateInvalidation", distribution_arn(match[1]))]
    return [Call(f"{service}:unknown {request.method}", request.environ["RAW_URI"])]


def _json_of(request):
    body = request.get_data()
    request.environ["wsgi.input"] = io.BytesIO(body)  # moto has yet to read it
    return json.loads(body)


def distribution_arn(distribution_id):
    return f"arn:aws:cloudfront::{ACCOUNT}:distribution/{distribution_id}"


def _s3_calls(request, path):
    headers, arn = request.headers, f"arn:aws:s3:::{path}"
    if not path.partition("/")[2]:
        is_listing = request.method in ("GET", "HEAD") and request.args.keys() <= _LIST_OPTIONS
        return [Call("s3:ListBucket", arn.rstrip("/"))] if is_listing else []
    found = _OBJECT_ACTIONS.get((request.method, tuple(sorted(request.args))))
    if found is None:
        return []
    action, creates = found
    context = [("s3:ObjectCreationOperation", str(creates).lower())]
    if "If-None-Match" in headers:
        context.append(("s3:if-none-match", headers["If-None-Match"]))
    calls = [Call(action, arn, tuple(context) if action == "s3:PutObject" else ())]
    if "If-Match" in headers:
        calls.append(Call("s3:GetObject", arn))
    if source := headers.get("X-Amz-Copy-Source"):
        source_arn = f"arn:aws:s3:::{unquote(source).lstrip('/')}"
        calls.append(Call("s3:GetObject", source_arn))
        if headers.get("X-Amz-Object-Annotation-Directive") != "EXCLUDE":
            calls.append(Call("s3:GetObjectAnnotation", source_arn))
            calls.append(Call("s3:PutObjectAnnotation", arn))
    if "X-Amz-Tagging" in headers or "X-Amz-Tagging-Directive" in headers:
        calls.append(Call("s3:PutObjectTagging", arn))
    return calls
