"""PEP 740 attestations: what they are called, and which bytes they name. None is verified."""

import msgspec

SUFFIX = ".attestation"
SUFFIXES = (f".publish{SUFFIX}", f".slsa{SUFFIX}")  # after a file's name, as twine expects
MAX_BYTES = 1 << 20


class _Subject(msgspec.Struct):
    digest: dict[str, str]


class _Statement(msgspec.Struct):
    subject: list[_Subject]
    kind: str = msgspec.field(name="predicateType", default="")


class _Envelope(msgspec.Struct):
    statement: bytes  # msgspec decodes the base64


class _Attestation(msgspec.Struct):
    envelope: _Envelope


def subject_of(key: str) -> str:
    """For an attestation, the key of the file that it stands beside. Any other key as it is."""
    return next((key.removesuffix(each) for each in SUFFIXES if key.endswith(each)), key)


def why_not_of(attestation: bytes, sha256: str | None) -> str | None:
    """Why this is no attestation of the file with that hash. None if it claims to be one."""
    if len(attestation) > MAX_BYTES:
        return f"it is past the limit of {MAX_BYTES >> 20} MiB"
    if not (statement := _statement(attestation)):
        return "it is not a PEP 740 attestation"
    if [each.digest.get("sha256", "").lower() for each in statement.subject] != [sha256]:
        return "its statement names other bytes, so it is of another build"
    return None


def suffix_of(attestation: bytes) -> str:
    """The one of SUFFIXES that its kind has."""
    statement, (publish, slsa) = _statement(attestation), SUFFIXES
    return slsa if statement and statement.kind.startswith("https://slsa.dev/") else publish


def _statement(attestation: bytes) -> _Statement | None:
    try:
        envelope = msgspec.json.decode(attestation, type=_Attestation).envelope
        return msgspec.json.decode(envelope.statement, type=_Statement)
    except (ValueError, RecursionError):
        return None
