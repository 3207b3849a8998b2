"""What each policy, as Terraform renders it, allows and refuses."""

import json
from functools import cache

import pytest

from tests.infra.calls import Call, distribution_arn
from tests.infra.iam_simulate import CLOUDFRONT, allows
from tests.infra.terraform import render_policies
from tests.support.builds import A, whl

FILE = whl("0.11.2+cpu")
WHEELS = [f"{A}/{FILE}", f"{A.upper()}/rocm7.2/vllm/{FILE}", f"{'ab' * 32}/{FILE}"]
PAGES = [
    "index.html",
    "index.json",
    "nightly/vllm/metadata.json",
    f"{A}/vllm/index.html",
    "builds/index.json",
    "builds/2026-12/index.html",
    "branch/pull-123/cpu/vllm/metadata.json",
]
NOT_FOUND_PAGE = "index.404.html"
VARIANTS_FILE = f"{A}/_variants/{'ab' * 32}/vllm-0.11.2-variants.json"
# The last of these folders is as long as a commit.
COPIES = [
    f"{folder}/{FILE}"
    for folder in (
        "nightly",
        "0.11.2+cpu",
        "2026.1",
        "1!2.0",
        "0.11.2.dev20+gef967c6.".ljust(40, "a"),
    )
]
SEALS = [
    f"_sealed/{A}/{'ab' * 32}/{name}"
    for name in (FILE, f"{FILE}.metadata", f"{FILE}.publish.attestation", "cpu/links.txt")
]
STATE = ["_state/decisions.json", f"{'_state/'.ljust(40, 'a')}/{FILE}"]
OTHER_UPLOADS = [
    f"{folder}/{name}"
    for folder in (A, f"{A}/rocm101-wheels", "ab" * 32)
    for name in ("vllm-0.11.2.tar.gz", "links.txt")
]
EVERY_KIND = {"suffixes": (".whl", ".tar.gz", "/links.txt")}
NESTED = {"nested": ("rocm",)}
DISTRIBUTION = distribution_arn("E1")
KEY = "arn:aws:kms:us-east-1:123456789012:key/1"
CREATES = ("s3:ObjectCreationOperation", "true")
PRINCIPALS = {"cloudfront": CLOUDFRONT}  # the others have policies on their roles

rendered = cache(lambda **settings: render_policies("bucket", prefix="pip/", **settings))


def may(who, action, key, *context, **settings):
    call = Call(f"s3:{action}", f"arn:aws:s3:::bucket/pip/{key}", context)
    return allows(rendered(**settings)[who], call, PRINCIPALS.get(who))


@pytest.mark.parametrize("key", [*WHEELS, f"/{A}/{FILE}"])
def test_the_function_deletes_an_upload_only_with_prune_and_never_writes_one(key):
    assert may("function", "GetObject", key)
    assert not may("function", "DeleteObject", key, copies=True)
    assert may("function", "DeleteObject", key, copies=True, allow_prune=True)
    assert not may("function", "PutObject", key, copies=True, allow_prune=True)
    assert not may("function", "DeleteObjectVersion", key, copies=True, allow_prune=True)


@pytest.mark.parametrize("key", COPIES)
def test_the_function_writes_a_copy_only_with_copies(key):
    assert may("function", "PutObject", key, copies=True)
    assert not may("function", "PutObject", key)
    assert may("function", "DeleteObject", key)


@pytest.mark.parametrize("action", ["PutObject", "DeleteObject"])
@pytest.mark.parametrize(
    "key", [*PAGES, "_state/marks/a/b", "_state/invalidate/c", "_state/any.json"]
)
def test_the_function_keeps_pages_and_state(action, key):
    assert may("function", action, key)


@pytest.mark.parametrize("action", ["PutObject", "DeleteObject", "AbortMultipartUpload"])
def test_the_function_keeps_seals(action):
    assert [key for key in SEALS if not may("function", action, key)] == []


def test_the_uploader_writes_an_attestation_beside_a_wheel():
    assert may("uploader", "PutObject", f"{WHEELS[0]}.publish.attestation", CREATES)


def test_the_function_writes_the_not_found_page():
    assert may("function", "PutObject", NOT_FOUND_PAGE)


@pytest.mark.parametrize("key", [VARIANTS_FILE, f"{WHEELS[0]}.metadata"])
def test_the_function_writes_what_it_derives_and_deletes_it_only_with_prune(key):
    assert may("function", "PutObject", key)
    assert not may("function", "DeleteObject", key)
    assert may("function", "DeleteObject", key, allow_prune=True)


@pytest.mark.parametrize("key", ["_state/decisions.json", "_state/replaced/builds/index.html"])
def test_the_function_cannot_delete_state_that_cannot_be_rebuilt(key):
    assert may("function", "PutObject", key)
    assert not may("function", "DeleteObject", key, copies=True, allow_prune=True)


def test_the_function_tags_a_replaced_file_and_no_other_state():
    assert may("function", "PutObjectTagging", "_state/replaced/builds/index.html.0cc175b9")
    assert not may("function", "PutObjectTagging", "_state/decisions.json")


@pytest.mark.parametrize("who", ["function", "uploader", "cloudfront"])
@pytest.mark.parametrize("action", ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"])
def test_nobody_reaches_past_the_prefix(who, action):
    statements = rendered(copies=True, allow_prune=True, distribution_arn=DISTRIBUTION)[who]
    context = (("aws:SourceArn", DISTRIBUTION),)
    for key in ("index.html", WHEELS[0], f"pip2/{WHEELS[0]}"):
        call = Call(action, f"arn:aws:s3:::bucket/{key}", context)
        assert not allows(statements, call, PRINCIPALS.get(who))


@pytest.mark.parametrize("key", WHEELS)
def test_the_uploader_writes_a_wheel_under_a_commit(key):
    assert may("uploader", "PutObject", key, CREATES)
    assert may("uploader", "AbortMultipartUpload", key)
    assert may("uploader", "GetObject", key)
    assert not may("uploader", "DeleteObject", key)


@pytest.mark.parametrize(
    "key",
    [
        *PAGES,
        *STATE,
        *SEALS,
        f"{'_sealed/'.ljust(40, 'a')}/{FILE}",
        f"{'_sealed/'.ljust(64, 'a')}/{FILE}.publish.attestation",
        *COPIES,
        NOT_FOUND_PAGE,
        VARIANTS_FILE,
        f"{WHEELS[0]}.metadata",
        f"{A}/{FILE}/index.html",
        f"{A[:9]}/{FILE}",
        f"{A}0/{FILE}",
        f"{'nightly/'.ljust(64, 'a')}/{FILE}",
        FILE,
    ],
)
def test_the_uploader_writes_nothing_else(key):
    assert not may("uploader", "PutObject", key, CREATES)


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ([CREATES], False),
        ([CREATES, ("s3:if-none-match", "*")], True),
        ([("s3:ObjectCreationOperation", "false")], True),  # a part
    ],
)
def test_forbid_overwrite_demands_a_condition(context, expected):
    assert may("uploader", "PutObject", WHEELS[0], *context, forbid_overwrite=True) is expected


@pytest.mark.parametrize("key", OTHER_UPLOADS)
def test_other_kinds_of_upload_have_no_rights_until_they_are_switched_on(key):
    assert not may("uploader", "PutObject", key, CREATES)
    assert not may("function", "DeleteObject", key, copies=True, allow_prune=True)


@pytest.mark.parametrize("key", [*OTHER_UPLOADS, *WHEELS])
def test_every_kind_of_upload_has_a_wheels_rights(key):
    strict = EVERY_KIND | {"copies": True, "allow_prune": True, "forbid_overwrite": True}
    assert may("uploader", "PutObject", key, CREATES, **EVERY_KIND)
    assert may("uploader", "GetObject", key, **EVERY_KIND)
    assert not may("uploader", "PutObject", key, CREATES, **strict)
    assert may("uploader", "PutObject", key, CREATES, ("s3:if-none-match", "*"), **strict)
    assert not may("function", "DeleteObject", key, **EVERY_KIND)
    assert may("function", "DeleteObject", key, **strict)
    assert may("function", "DeleteObject", f"/{key}", **strict)
    assert not may("function", "PutObject", key, **strict)


@pytest.mark.parametrize(
    "key",
    [
        *PAGES,
        *COPIES,
        f"{A}/notes.txt",
        f"{A}/old-links.txt",
        "links.txt",
        f"{'_state/'.ljust(40, 'a')}/links.txt",
        f"{'nightly/'.ljust(64, 'a')}/vllm-1.tar.gz",
    ],
)
def test_with_every_kind_the_uploader_still_writes_nothing_else(key):
    assert not may("uploader", "PutObject", key, CREATES, **EVERY_KIND)


@pytest.mark.parametrize("action", ["PutObject", "DeleteObject"])
@pytest.mark.parametrize("key", [*PAGES, *WHEELS, f"{WHEELS[0]}.metadata", f"0.1/{FILE}", *STATE])
def test_the_function_changes_nothing_in_a_nested_index(action, key):
    settings = NESTED | {"copies": True, "allow_prune": True}
    assert not may("function", action, f"rocm/{key}", **settings)
    assert may("function", action, "rocm2/index.html", **settings)


@pytest.mark.parametrize(
    "folder", [f"rocm/{A}", "rocm/".ljust(40, "a"), f"rocm/{A}/rocm101-wheels/".ljust(64, "a")]
)
def test_the_uploader_does_not_reach_a_nested_index(folder):
    assert not may("uploader", "PutObject", f"{folder}/{FILE}", CREATES, **NESTED)
    assert not may("uploader", "PutObject", f"{folder}/links.txt", CREATES, **NESTED, **EVERY_KIND)


def test_a_nested_folder_as_long_as_a_commit_is_not_taken_for_one():
    nested = ("x" * 40, "y" * 70)
    assert not may("uploader", "PutObject", f"{nested[0]}/{A}/{FILE}", CREATES, nested=nested)


def test_one_role_can_hold_the_outer_and_the_inner_uploader_policy():
    inner = render_policies("bucket", prefix="pip/rocm/", **EVERY_KIND)["uploader"]
    outer = rendered(**NESTED, **EVERY_KIND)["uploader"]
    key = f"arn:aws:s3:::bucket/pip/rocm/{A}/rocm101-wheels/{FILE}"
    assert allows(outer + inner, Call("s3:PutObject", key, (CREATES,)))


def test_the_distribution_reads_a_nested_index_but_for_its_state():
    source, settings = ("aws:SourceArn", DISTRIBUTION), NESTED | {"distribution_arn": DISTRIBUTION}
    assert may("cloudfront", "GetObject", f"rocm/{WHEELS[0]}", source, **settings)
    assert not may("cloudfront", "GetObject", f"rocm/{STATE[0]}", source, **settings)


def test_only_this_distribution_reads_and_never_the_state():
    def reads(key, source):
        context = ("aws:SourceArn", source)
        return may("cloudfront", "GetObject", key, context, distribution_arn=DISTRIBUTION)

    assert all(reads(key, DISTRIBUTION) for key in (*WHEELS, *PAGES, *COPIES))
    assert reads(NOT_FOUND_PAGE, DISTRIBUTION)
    assert reads(VARIANTS_FILE, DISTRIBUTION)
    assert not any(reads(key, DISTRIBUTION) for key in STATE)
    assert not reads(PAGES[0], distribution_arn("E2"))


@pytest.mark.parametrize("who", ["function", "uploader"])
def test_a_buckets_key_is_used_only_through_s3(who):
    statements = rendered(kms_key_arn=KEY)[who]
    via_s3 = (("kms:ViaService", "s3.us-east-1.amazonaws.com"),)
    assert allows(statements, Call("kms:GenerateDataKey", KEY, via_s3))
    assert not allows(statements, Call("kms:Decrypt", KEY))


@pytest.mark.parametrize(
    ("bucket", "prefix", "settings"),
    [("b" * 63, "p" * 64, {}), ("b" * 40, "p" * 20, EVERY_KIND | NESTED)],
)
def test_long_names_fit_iams_size_limits(bucket, prefix, settings):
    policies = render_policies(
        bucket,
        prefix=f"{prefix}/",
        **settings,
        kms_key_arn=KEY + "0" * 36,
        queue_arns=[f"arn:aws:sqs:ap-southeast-2:123456789012:{'q' * 53}"] * 3,
        distribution_arn=DISTRIBUTION,
        copies=True,
        allow_prune=True,
        forbid_overwrite=True,
    )
    for who, limit in {"uploader": 6144, "function": 10240}.items():
        document = {"Version": "2012-10-17", "Statement": policies[who]}
        assert len(json.dumps(document, separators=(",", ":"))) <= limit
