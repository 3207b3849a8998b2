"""Chooses the files of a release that are to be published."""

from collections.abc import Iterator, Sequence

from packaging.version import Version

from lambda_indexer.errors import RequestError
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.tools.client.builds import Wish, listed_files
from lambda_indexer.tools.client.releases import main_project, release_channel, released_projects
from lambda_indexer.tools.client.remote import RemoteIndex


def files_to_publish(
    index: RemoteIndex, version: Version, wish: Wish
) -> tuple[list[Placed], list[str]]:
    """One main project's wheels and source archive of a release, in the wished variant.

    Also a sentence for each file of the same build that the release lacks.
    """
    channel = release_channel(index, version)
    if channel is None:
        raise RequestError(
            f"{index.site.url} has no release {version}. If it is uploaded, "
            "`wheel-index status --commit COMMIT` says why it is not listed."
        )
    project = wish.projects[0] if wish.projects else main_project(index, channel)
    if project not in (released := released_projects(index, channel)):
        raise RequestError(
            f"--project: {project} has no release {channel}. That version is of "
            f"{', '.join(released)}."
        )
    listed = listed_files(index, channel, wish.variant, project)
    wheels = [each for each in listed if each.file.is_main]
    if not wheels:
        root = index.folder(channel)
        others = ", ".join(each.name for each in (root.variants if root else ()))
        advice = f" --variant takes one of: {others}." if others else ""
        raise RequestError(f"{project} {channel} has no {wish.variant or 'default'} wheel.{advice}")
    if all(each.yanked for each in wheels) and not wish.allow_yanked:
        raise RequestError(
            f"{project} {channel} is yanked ({wheels[0].yanked}). --allow-yanked takes it."
        )
    files = []
    for each in sorted(listed, key=lambda each: each.file.name.filename):
        yank = f"{each.file.name.filename} is yanked ({each.yanked})"
        if each.yanked and not wish.allow_yanked:
            index.warn(f"{yank}, so it is left out. --allow-yanked takes it.")
            continue
        if each.yanked:
            index.warn(f"{yank}.")
        files.append(each.file)
    return files, list(_left_off(index, [each.file for each in listed], wish))


def _left_off(index: RemoteIndex, listed: Sequence[Placed], wish: Wish) -> Iterator[str]:
    first, released = listed[0], {file.name for file in listed}
    of_commit = listed_files(index, first.commit, wish.variant, first.name.project)
    built = {each.file.name for each in of_commit}
    versions = {name.version for name in released}
    for filename in sorted(name.filename for name in built - released if name.version in versions):
        yield (
            f"{filename} is uploaded, but not in the release. "
            f"`wheel-index status --commit {first.commit}` says why."
        )
