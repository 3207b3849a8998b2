"""The remedies that depend on what serves an index, and on what stores it."""

from dataclasses import dataclass

_STATEMENTS = "the module's `bucket_policy_statements` in the bucket's policy"
_FUNCTION = "the module's viewer-request function (infra/edge) on every cache behavior"


@dataclass(frozen=True)
class Front:
    """What answers at an index's address. Each other field is a sentence or two."""

    name: str
    routing: str  # if requests do not reach the edge code as they were sent
    reading: str  # if it cannot read the bucket
    hiding: str  # if it serves the state
    guarding: str  # if it lets strangers into a private index


CLOUDFRONT = Front(
    "CloudFront",
    f"Put {_FUNCTION}.",
    f"The distribution needs s3:GetObject and s3:ListBucket: put {_STATEMENTS}.",
    f"Put {_STATEMENTS}, and {_FUNCTION}. Then invalidate /_state/*.",
    f"Put {_FUNCTION}, made with `private = true`.",
)
_UNCHANGED = "Let each proxy pass every request to {0} with its path and headers unchanged."
SERVE = Front(
    "`wheel-index serve`",
    _UNCHANGED.format("`wheel-index serve`"),
    "Check the server's --bucket, and that its keys may read and list it. Its log has the cause.",
    "`wheel-index serve` does not serve it, so remove the proxy rule that goes to the bucket.",
    "Set `private = true` in the config of every server, and restart them.",
)
WORKER = Front(
    "the Worker",
    "Give the Worker every path of the domain, and remove rules that rewrite a URL.",
    "Check the Worker's BUCKET binding and its PREFIX.",
    "The Worker does not serve it, so take the domain off the bucket, and give it to the Worker.",
    "Set `private = true` in the config, and run `wheel-index reindex --bucket` with it.",
)
_USE_A_FRONT = (
    "A bucket alone cannot serve an index. Run `wheel-index serve`, or on R2 deploy the Worker, "
    "and give that address. See docs/hosting.md."
)
BARE_BUCKET = Front(
    "the bucket",
    _USE_A_FRONT,
    _USE_A_FRONT,
    f"Make the bucket private. {_USE_A_FRONT}",
    f"Make the bucket private. {_USE_A_FRONT}",
)
BY_HEALTH_CHECK = {"serve": SERVE, "worker": WORKER}

# How to shut strangers out, by a word in the store's host name or Server header.
CLOSING = {
    "minio": "Run `mc anonymous set none ALIAS/BUCKET`.",
    "seaweedfs": "Give SeaweedFS's S3 server identities (-s3.config), and none named anonymous.",
    "cloudflare": "In the bucket's settings, turn off its r2.dev URL and remove its domains.",
}
CLOSING_S3 = "Switch on the bucket's Block Public Access, which overrides a public policy or ACL."
CLOSING_OTHER = "Remove the bucket's public policy or ACL, and any website mode."
