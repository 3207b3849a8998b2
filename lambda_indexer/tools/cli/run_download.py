"""`wheel-index download`."""

import argparse
import os
import shlex
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from lambda_indexer.errors import RequestError, shown
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.text import size_caption
from lambda_indexer.tools.cli.finding import open_index
from lambda_indexer.tools.client.builds import Wish
from lambda_indexer.tools.client.credentials import without_tokens
from lambda_indexer.tools.client.releases import release_version
from lambda_indexer.tools.client.remote import RemoteIndex
from lambda_indexer.tools.download import pypi
from lambda_indexer.tools.download.attested import attestations_of
from lambda_indexer.tools.download.folder import Folder, open_folder
from lambda_indexer.tools.download.selection import files_to_publish
from lambda_indexer.tools.terminal import count, say, warn


def add_download_command(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    text = "fetch a release's wheels and source archive, ready for `twine upload`"
    parser = commands.add_parser("download", help=text, description=text, allow_abbrev=False)
    add = parser.add_argument
    add("version", type=_version, metavar="VERSION", help="a release, such as 0.11.2")
    add("--url", help="the index's address (default: $WHEEL_INDEX_URL)")
    add("--dest", type=_folder, required=True, metavar="DIR", help="the folder to fill")
    add("--variant", metavar="V", help="such as cpu (default: the release's default)")
    add("--project", metavar="NAME", help="a main project (default: the first)")
    add("--allow-yanked", action="store_true", help="take yanked files too")
    add(
        "--strict",
        action="store_true",
        help="exit with 1 if PyPI would refuse a file, the release lacks one, or DIR holds others",
    )
    parser.set_defaults(run=_download)


def _version(text: str) -> Version:
    if version := release_version(text):
        return version
    raise argparse.ArgumentTypeError(
        f"{shown(without_tokens(text))} is not a release such as 0.11.2, with no dev or local "
        "part. For 0.11.2+cpu, give 0.11.2 --variant cpu"
    )


def _folder(text: str) -> Path:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty. Is a variable unset?")
    return Path(text)


def _download(arguments: argparse.Namespace) -> int:
    index = open_index(arguments.url)
    projects = (arguments.project,) if arguments.project else ()
    wish = Wish(arguments.variant, projects, allow_yanked=arguments.allow_yanked)
    wish = wish.checked(index.config)
    files, obstacles = files_to_publish(index, arguments.version, wish)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no partial file stays
    with open_folder(arguments.dest) as folder:
        for path, done in folder.fetch(index, files):
            say(f"{done} {path}")
        attested = {file: _save_attestations(index, file, folder, obstacles) for file in files}
        names = [name for file in files for name in (file.name.filename, *attested[file])]
        obstacles += _obstacles(folder, files, names)
    for text in (*obstacles, *_cautions(attested)):
        warn(text)
    say(
        f"{count(len(files), 'file')} in {folder.path}, each with the SHA-256 that the index lists."
    )
    if any(attested.values()):
        say("The attestations name these bytes. Their signatures are not verified here.")
    if obstacles and arguments.strict:
        raise RequestError(f"{folder.path} is not ready for PyPI. Mend what the warnings name.")
    if not obstacles:
        flag = "--attestations " * all(attested.values())
        say(f"To publish: twine upload {flag}{shlex.quote(str(folder.path))}{os.sep}*")
    return 0


def _save_attestations(
    index: RemoteIndex, file: Placed, folder: Folder, left_out: list[str]
) -> list[str]:
    found = dict(attestations_of(index, file, left_out))
    for name, body in found.items():
        say(f"Downloaded {folder.write(name, body)}")
    return list(found)


def _obstacles(folder: Folder, files: Sequence[Placed], names: Sequence[str]) -> Iterator[str]:
    """What would make `twine upload DIR/*` fail, or publish more than the release."""
    for name in (file.name for file in files):
        for reason in pypi.refusals(folder.path / name.filename, name):
            yield f"PyPI would refuse {name.filename}: {reason}."
    if others := folder.others(names):
        yield (
            f"{folder.path} also holds {', '.join(others)}, which `twine upload "
            f"{folder.path / '*'}` would take too. Use an empty folder."
        )


def _cautions(attested: dict[Placed, list[str]]) -> Iterator[str]:
    """What may or may not stand in the way."""
    for file, attestations in attested.items():
        name, limit = file.name.filename, pypi.DEFAULT_SIZE_LIMIT
        if file.facts.size > limit:
            yield (
                f"{name} ({size_caption(file.facts.size)}) is past PyPI's default limit of "
                f"{limit >> 20} MiB. PyPI refuses it unless the project has a higher one."
            )
        if not attestations and any(attested.values()):
            yield f"{name} has no attestation, so `twine upload --attestations` would refuse it."
