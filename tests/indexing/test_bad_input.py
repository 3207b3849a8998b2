"""Bad uploads are held with their cause. Odd but ordinary ones are listed."""

import io
import json
import struct
import tracemalloc
import zipfile
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from lambda_indexer.errors import ArchivedError
from lambda_indexer.rules import limits
from lambda_indexer.rules.files.kind import UnusableError
from lambda_indexer.rules.files.wheel import WHEEL
from tests.support.builds import A, B, wheel_for, whl, with_metadata

KEY = f"{B}/{whl('1.0')}"
INFO = "vllm-1.0.dist-info"
HEADERS = b"Name: vllm\nVersion: 1.0\n"


def zipped(*members, method=zipfile.ZIP_DEFLATED, zip64=False):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as wheel:
        for name, chunks in [
            (f"{INFO}/WHEEL", [b"Wheel-Version: 1.0\n"]),
            (f"{INFO}/RECORD", []),
            *members,
        ]:
            with wheel.open(name, "w", force_zip64=zip64) as member:
                for chunk in chunks:
                    member.write(chunk)
    return buffer.getvalue()


def without_record():
    source, buffer = zipfile.ZipFile(io.BytesIO(wheel_for(KEY))), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        for name in source.namelist()[:-1]:
            wheel.writestr(name, source.read(name))
    return buffer.getvalue()


def with_first_member(offset, value):
    """A wheel with these bytes at an offset in the directory's first entry."""
    body = wheel_for(KEY)
    at = body.index(b"PK\1\2") + offset
    return body[:at] + value + body[at + len(value) :]


def assert_held(world, key, cause):
    good = world.upload(f"{A}/{whl('0.9')}")
    world.notify(key)
    (warning,) = world.seen.warnings
    assert cause in warning
    assert world.seen.metrics["WheelsHeld"] == [1]
    assert world.listed("stable") == {good}
    assert [page for page in world.pages() if page.startswith(B)] == [
        f"{B}/index.html",
        f"{B}/index.json",
    ]
    assert cause in world.json(f"{B}/index.json")["_held"][0]["reason"]
    world.requests.clear()
    world.notify(key)
    assert (world.writes(), world.wheel_reads()) == ([], [])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "it is empty"),
        (b"PK", "truncated or not a zip"),
        (b"<Error><Code>AccessDenied</Code></Error>", "truncated or not a zip"),
        (wheel_for(KEY)[:-40], "truncated or not a zip"),
        (wheel_for(KEY, {f"{INFO}/METADATA": None}), "no top-level .dist-info/METADATA"),
        (wheel_for(KEY, {"six-1.dist-info/METADATA": b""}), "several top-level .dist-info"),
        (wheel_for(KEY, {f"{INFO}/WHEEL": None}), "no .dist-info/WHEEL"),
        (without_record(), "no .dist-info/RECORD"),
        (wheel_for(KEY, {f"{INFO}/WHEEL": b"Wheel-Version: 2.0\n"}), "Wheel-Version"),
        (wheel_for(KEY, {f"{INFO}/WHEEL": b""}), "Wheel-Version"),
        (with_first_member(8, b"\1\0"), "is encrypted"),
        (with_first_member(10, b"\x2a\0"), "unknown method 42"),
        (with_first_member(42, b"\0\0\0\x70"), "lies outside the file"),
        (wheel_for(KEY, {"../x.py": b""}), "outside the environment"),
        (wheel_for(KEY, {"a" * 256: b""}), "over 255 characters"),
        (wheel_for(KEY, {"vllm-1.0.data/bin/x": b""}), "none of the .data folders"),
        (wheel_for(KEY, {"a": b"", "a/b": b""}), "is also a folder"),
        (wheel_for(whl("1.0", project="six")), "is not named for vllm"),
        (with_metadata(KEY, b"Name: sglang\nVersion: 1.0\n"), "names the project 'sglang'"),
        (with_metadata(KEY, b"Name: vllm\nVersion: 1.1\n"), "has the version '1.1'"),
        (with_metadata(KEY, b"Name: vllm\nVersion: 1.0+cpu\n"), "has the version '1.0+cpu'"),
        (with_metadata(KEY, b"Name: vllm\nVersion: one\n"), "has the version 'one'"),
        (with_metadata(KEY, HEADERS + b"Version: 2\n"), "one Name and one Version"),
        (zipped((f"{INFO}/METADATA", [HEADERS]), method=zipfile.ZIP_BZIP2), "another method"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_bytes(world, body, cause):
    assert_held(world, world.put(KEY, body), cause)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("x (1).whl", "file name is invalid"),
        (whl("1.0", project="cpu"), "named like a variant"),
        (whl("1.0+npu"), "its label 'npu' is not a known variant"),
        (f"debug/{whl('1.0')}", "its folder 'debug' is not a known variant"),
        (f"../{whl('1.0')}", "its folder '..' is not a known variant"),
        (f"cpu/{whl('1.0+cu130')}", "its folder says the variant is 'cpu'"),
        (f"cpu/dist/{whl('1.0')}", "do not fit"),
        (f"cu1{'0' * 500}/{whl('1.0')}", "longer than the limit of 512 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_keys(world, path, cause):
    body = wheel_for(KEY if path.startswith("x") else path)
    assert_held(world, world.put(f"{B}/{path}", body), cause)


@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_corrupted_zip_gives_its_true_metadata_or_a_reason(changes):
    body = bytearray(with_metadata(KEY, HEADERS))
    for position, value in changes:
        body[position % len(body)] = value
    with suppress(UnusableError):
        found = WHEEL.read(whl("1.0"), len(body), lambda a, b: bytes(body[a:b]))
        assert found.metadata == HEADERS


@pytest.fixture(scope="module")
def bomb():
    """Its METADATA inflates to 2 GB."""
    return zipped((f"{INFO}/METADATA", [HEADERS, *[b"\n" * 10_000_000] * 200]))


@pytest.mark.parametrize("lies_about_its_size", [False, True])
@pytest.mark.slow
def test_metadata_that_inflates_to_gigabytes_is_held_in_bounded_memory(
    world, bomb, lies_about_its_size
):
    body = bytearray(bomb)
    if lies_about_its_size:
        struct.pack_into("<II", body, body.rindex(b"PK\x01\x02") + 20, 8_000_000, 100)
    world.put(KEY, bytes(body))
    tracemalloc.start()
    assert_held(world, KEY, "Bad CRC" if lies_about_its_size else "past the limit of 8 MiB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 << 20


def test_a_huge_directory_is_held_unread(world):
    size = limits.MAX_DIRECTORY_BYTES + 1
    end = struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, size, 0, 0)
    world.upload(KEY, bytes(size) + end)
    assert "central directory, 16,777,217 bytes, is past the limit" in world.seen.warnings[0]
    assert [request for request in world.requests if request[0] == "read"] == [("read", KEY)]


def test_a_huge_wheel_is_held_unread(world):
    stored = world.store.objects[world.put(KEY)]
    entry = structs.replace(stored.entry, size=limits.MAX_FILE_BYTES + 1)
    world.store.objects[KEY] = replace(stored, entry=entry)
    world.notify(KEY)
    assert "past the limit of 20 GiB" in world.seen.warnings[0]
    assert world.wheel_reads() == []


def test_wheels_past_a_commits_limit_are_held_until_there_is_room(world):
    count = limits.MAX_FILES_PER_COMMIT + 1
    keys = [world.put(f"{B}/{whl('1.0', f'{n}-py3-none-any')}") for n in range(count)]
    world.notify(keys[-1])
    assert world.offered(B) == set(keys[:-1])
    assert "past the limit of 1,000 wheels" in world.seen.warnings[0]
    assert keys[-1] not in world.wheel_reads()
    world.delete(keys[0])
    assert world.offered(B) == set(keys[1:])


def many_members():
    """More than a plain zip can count, so the end records are zip64's."""
    members = [(f"m/{n}", [b""]) for n in range(66_000)]
    return zipped((f"{INFO}/METADATA", [HEADERS]), *members, method=zipfile.ZIP_STORED, zip64=True)


@pytest.mark.parametrize(
    ("key", "build", "page"),
    [
        (KEY, many_members, "1.0/vllm"),
        (KEY, lambda: wheel_for(KEY, {"v/six-1.dist-info/METADATA": b"Name: six"}), "1.0/vllm"),
        (KEY, lambda: wheel_for(whl("1.0", "cp38-abi3-linux_x86_64")), "1.0/vllm"),
        (KEY, lambda: with_metadata(KEY, b"Name: VLLM\r\nVersion: 1.0.0\r\n"), "1.0/vllm"),
        (KEY, lambda: with_metadata(KEY, HEADERS + "Author: Zoë\n".encode()), "1.0/vllm"),
        (KEY, lambda: with_metadata(KEY, HEADERS + b"Author: Zo\xeb\n"), "1.0/vllm"),
        (f"{B}/{whl('1.0', project='My.Pkg_x')}", None, "stable/my-pkg-x"),
        (f"{B}/{whl('1.0', project='rocm_sdk')}", None, "stable/rocm-sdk"),
        (f"{B}/{whl('2!1.0')}", None, "2!1.0/vllm"),
        (f"{B}/{whl('1.0', '7b-py3-none-any')}", None, "1.0/vllm"),
        (f"{B}/{whl('1.0.post1')}", None, "1.0.post1/vllm"),
        (f"{B}/{whl('1.0RC1')}", None, "1.0rc1/vllm"),
        (f"{B}/{whl('1.0', 'py2.py3-none-linux_x86_64.win32')}", None, "1.0/vllm"),
        (f"{B.upper()}/{whl('1.0')}", None, f"{B}/vllm"),
        (f"{B[:20].upper()}{B[20:]}/{whl('1.0')}", None, f"{B}/vllm"),
        (f"{B}{B[:24]}/{whl('1.0')}", None, f"{B}{B[:24]}/vllm"),
        (f"{B}//{whl('1.0')}", None, f"{B}/vllm"),
        (f"//{B}/{whl('1.0')}", None, f"{B}/vllm"),
    ],
)
def test_ordinary_wheels_are_listed(world, key, build, page):
    world.configure(project=None)
    world.upload(key, build and build())
    assert world.offered(*page.split("/")) == {key}
    assert world.seen.warnings == []
    world.assert_equals_fresh_reindex()


@pytest.mark.parametrize("value", [b'"><b>', b"3.9", b">=3.9\nRequires-Python: >=3.8", b">=3\xff"])
def test_an_invalid_requires_python_is_left_out(world, value):
    world.upload(KEY, with_metadata(KEY, HEADERS + b"Requires-Python: " + value + b"\n"))
    (file,) = world.json("1.0/vllm/index.json")["files"]
    assert "requires-python" not in file
    assert "Requires-Python" in world.seen.warnings[0]


def test_an_unreadable_commit_time_is_left_out(world):
    world.upload(KEY, **{"commit-time": "last week"})
    assert world.offered("1.0") == {KEY}
    assert "commit-time 'last week'" in world.seen.warnings[0]


def test_markup_in_keys_metadata_and_reasons_stays_text(world):
    text = "\"'><x-evil a=b>%41#?& \n"
    held = world.upload(f"{B}/{text}/{text}.whl", b"x")
    world.upload(f"{B}/{whl('2.0')}", with_metadata(whl("2.0"), f"Name: {text}Version: 2".encode()))
    world.upload(
        KEY, with_metadata(KEY, HEADERS + b'Requires-Python: ==="><x-evil>\n'), branch=text
    )
    world.do("yank", commit=B, reason=text)
    for key, body in world.pages().items():
        assert b"<x-evil" not in body if key.endswith("ml") else json.loads(body) is not None
    assert held in [each["key"] for each in world.json(f"{B}/index.json")["_held"]]
    assert world.json("1.0/vllm/index.json")["files"][0]["yanked"] == text.strip()
    assert b"&lt;x-evil" in world.read("1.0/vllm/index.html")


def test_the_headers_that_matter_are_found_among_very_many(world):
    filler = b"".join(b"X-%d: y\n" % n for n in range(200_000))
    world.upload(KEY, with_metadata(KEY, filler + HEADERS + b"requires-python: >=3.9,\n <4\n"))
    assert world.json("1.0/vllm/index.json")["files"][0]["requires-python"] == ">=3.9, <4"


def test_an_archived_wheel_is_held_until_it_is_restored(world):
    def archived(operation, key):
        if operation in ("read", "stream") and key == KEY:
            raise ArchivedError

    world.put(KEY)
    other, world.before_request = world.put(f"{A}/{whl('0.9')}"), archived
    assert world.do("reindex")["reindex"]["held"] == 1
    assert world.offered("stable") == {other}
    world.before_request = None
    world.do("reindex", commit=B)
    assert world.offered("stable") == {other, KEY}
