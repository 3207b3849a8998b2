"""Checks what the index's address serves, as an installer and a stranger see it."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from lambda_indexer.pages.document import SIMPLE_JSON
from lambda_indexer.rules.files.kinds import is_built
from lambda_indexer.rules.keys import METADATA_SUFFIX, url_path
from lambda_indexer.rules.layout import NIGHTLY, STABLE, STATE
from lambda_indexer.storage.probe import PROBES
from lambda_indexer.tools.client.builds import project_names
from lambda_indexer.tools.client.credentials import Credentials
from lambda_indexer.tools.client.http import Reply, Site, UnauthorizedError
from lambda_indexer.tools.client.remote import RemoteIndex
from lambda_indexer.tools.doctor.advice import Front
from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import FailedError, SkippedError, UncheckedError

PIPS_ACCEPT = f"{SIMPLE_JSON}, application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01"
_BROWSERS_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_SERVED_PROBES = "_wheel-index-probe/"
_STATE_FILES = ("decisions.json", "reindex.json", f"channels/{NIGHTLY}.json")


def pages_follow_accept(deployment: Deployment) -> str:
    site = deployment.site
    if (root := site.get("index.json")).status != 200:
        raise FailedError(
            f"{root.url} answers {root.status}.",
            f"Check the URL. {deployment.front.reading} On a new index, `wheel-index reindex` "
            "writes the first page.",
        )
    # HTML comes twice, to catch a cache that keeps one answer for both.
    asked = [(_BROWSERS_ACCEPT, "text/html"), (PIPS_ACCEPT, SIMPLE_JSON)] * 2
    paths = ["", *[page for page, _ in listed_wheels(site)][:1]]
    for path in paths:
        for accept, expected in asked:
            reply = site.get(path, {"Accept": accept})
            if (reply.status, reply.content_type) != (200, expected):
                raise FailedError(
                    f"Asked for {expected}, {reply.url} answers {reply.status} with "
                    f"{reply.content_type or 'no type'}.",
                    f"{deployment.front.routing} Any cache must keep answers apart by Accept.",
                )
    return f"A browser gets HTML and pip gets JSON, at {site.url}/{paths[-1]}."


def plus_is_kept(deployment: Deployment) -> str:
    with _served_file(deployment, "+") as path:
        for spelling in (path, path.replace("%2B", "+")):
            if (reply := deployment.site.get(spelling, most=1)).status != 200:
                raise FailedError(
                    f"{reply.url} answers {reply.status}, though that file is in the bucket.",
                    f"S3 reads a bare + as a space. {deployment.front.routing} No proxy may "
                    "decode %2B."
                    if spelling != path
                    else "See that the URL is this bucket's, and that no proxy decodes %2B or "
                    f"encodes it again. {deployment.front.reading}",
                )
    return "A file is served with + and with %2B in its name."


def ranges_work(deployment: Deployment) -> str:
    with _served_file(deployment) as path:
        whole = deployment.site.get(path, most=4)
        chunk = deployment.site.get(path, {"Range": "bytes=1-3"}, most=4)
    if whole.status != 200:
        raise FailedError(
            f"{whole.url} answers {whole.status}, though that file is in the bucket.",
            f"See that the URL is this bucket's. {deployment.front.reading}",
        )
    if (chunk.status, chunk.body) != (206, whole.body[1:]):
        raise FailedError(
            f"Asked for three bytes, {chunk.url} answers {chunk.status} with others.",
            "Let every proxy pass the Range header on, and compress no wheel. Without ranges, a "
            "broken download starts over.",
        )
    return "A range of a file comes as 206, with the right bytes."


def missing_page_is_404(deployment: Deployment) -> str:
    site, folder = deployment.site, f"{secrets.token_hex(20)}/project/"
    for path in (folder, f"{folder}metadata.json"):
        for accept in (PIPS_ACCEPT, _BROWSERS_ACCEPT):
            if (reply := site.get(path, {"Accept": accept})).status != 404:
                raise FailedError(
                    f"{reply.url}, which does not exist, answers {reply.status}.",
                    f"uv gives up on a 403. {deployment.front.reading}"
                    if reply.status == 403
                    else "Remove any custom error response or redirect that changes a 404's code.",
                )
    _require_index(site)
    return "A commit that is not built answers 404."


def state_is_hidden(deployment: Deployment) -> str:
    site = deployment.site
    with ExitStack() as exits:
        keys = [STATE + name for name in _STATE_FILES]
        # A file that is not there proves nothing. Once a wheel is listed, those above are.
        if not any(listed_wheels(site)):
            keys.append(exits.enter_context(_probe(deployment, PROBES, ".json")))
        for path in (spelling for key in keys for spelling in (key, f"%5F{key[1:]}")):
            status = site.get(path, most=1).status
            if status == 200:
                raise FailedError(
                    f"{site.url}/{path} is served.",
                    deployment.front.hiding,
                )
            if status not in (400, 403, 404):
                raise UncheckedError(f"{site.url}/{path} answers {status}.", "Run this again.")
    return f"{STATE} is not served."


def strangers_are_refused(deployment: Deployment) -> str:
    site, paths = deployment.site, ["", "index.json", f"{secrets.token_hex(20)}/project/"]
    stranger = replace(site, credentials=None)
    if not is_private(deployment):
        if (reply := stranger.ask("index.json")).status == 401:
            raise FailedError(
                f"{reply.url} asks for a token, but the config does not say `private`.",
                "Set `private = true`, so that pages give commands that fail without a token. Or "
                "remove what asks for one.",
            )
        raise SkippedError("The index is public.")
    has_token = site.ask("index.json").status != 401
    # One wheel of each page: stable's are sealed, and those have a cache behavior of their own.
    for page, key in dict(listed_wheels(site)).items() if has_token else ():
        paths += [page, url_path(key), url_path(key + METADATA_SUFFIX)]
    guesser = replace(site, credentials=Credentials("doctor", secrets.token_hex(20), "the doctor"))
    for path in paths:
        site.ask(path, most=1)  # a cache that would leak the answer now has it
        _require_401(stranger.ask(path, most=1), "no token", deployment.front)
        _require_401(guesser.ask(path, most=1), "a wrong token", deployment.front)
    if not has_token:
        raise UncheckedError(
            "Pages refuse a stranger. Wheels and caches can be tried only with a valid token.",
            "Put a token in ~/.netrc, or in --url.",
        )
    return f"{len(paths)} addresses answer 401 to no token and to a wrong one."


def is_private(deployment: Deployment) -> bool:
    if deployment.description:
        return deployment.description.private
    with suppress(UnauthorizedError):
        return _require_index(deployment.site).config.private
    return True


def _require_401(reply: Reply, given: str, front: Front) -> None:
    if reply.status != 401:
        raise FailedError(
            f"With {given}, {reply.url} answers {reply.status}, not 401.",
            f"{front.guarding} No cache may stand in front of it.",
        )


def _require_index(site: Site) -> RemoteIndex:
    """Open the index, or raise. Without one, a missing or hidden address would prove nothing."""
    return RemoteIndex(site, lambda _: None)


def listed_wheels(site: Site) -> Iterator[tuple[str, str]]:
    """Yield a page's path and a wheel's key, for one project's wheels in nightly and stable."""
    index = _require_index(site)
    for channel in (NIGHTLY, STABLE):
        for project in project_names(index.folder(channel))[:1]:
            keys = filter(is_built, index.files(channel, project))
            yield from ((url_path(f"{channel}/{project}/"), key) for key in keys)


@contextmanager
def _served_file(deployment: Deployment, containing: str = "") -> Iterator[str]:
    """Yield the path of a file to fetch: a listed wheel's, or else a probe's.

    A real wheel is best, since wheels have a cache behavior of their own.
    """
    keys = (key for _, key in listed_wheels(deployment.site) if containing in key)
    if key := next(keys, None):
        yield url_path(key)
    else:
        with _probe(deployment, _SERVED_PROBES, "+1.txt") as key:
            yield url_path(key)


@contextmanager
def _probe(deployment: Deployment, folder: str, ending: str) -> Iterator[str]:
    with deployment.bucket.probe(folder, ending) as probe:
        probe.put()
        yield probe.key
