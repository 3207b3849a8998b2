"""Fetches the attestations that CI uploaded beside a released file."""

from collections.abc import Iterator

from lambda_indexer.rules.files.attestations import MAX_BYTES, SUFFIXES, why_not_of
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.seals import served_key
from lambda_indexer.tools.client.http import SiteError
from lambda_indexer.tools.client.remote import RemoteIndex


def attestations_of(
    index: RemoteIndex, file: Placed, left_out: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Yield the name and bytes of each attestation of the file. `left_out` gets the others."""
    for suffix in SUFFIXES:
        name, faults = file.name.filename + suffix, []
        # The upload comes first, since it may have been signed again. A rebuild's is passed over.
        for key in dict.fromkeys([file.facts.key, served_key(file.facts)]):
            if (body := _fetch(index, key + suffix)) is None:
                continue
            if why := why_not_of(body, file.sha256):
                faults.append(f"{name} is left out: {why}.")
            else:
                yield name, body
                break
        else:
            left_out += faults[:1]


def _fetch(index: RemoteIndex, key: str) -> bytes | None:
    reply = index.site.get(url_path(key), most=MAX_BYTES + 1)
    if reply.status in (403, 404):  # a bucket that cannot be listed says 403 for missing
        return None
    if reply.status != 200:
        raise SiteError(f"{reply.url} answers {reply.status}. Run this again.")
    return reply.body
