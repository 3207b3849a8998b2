"""Reads a wheel's `.dist-info`, touching only the zip's directory and the members asked for."""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from lambda_indexer.rules.files.kind import Contents, ReadRange, UnusableError
from lambda_indexer.rules.files.metadata import check_metadata, quoted
from lambda_indexer.rules.files.pins import pins_in
from lambda_indexer.rules.files.ranges import RangeFile
from lambda_indexer.rules.files.wheel_members import check_members
from lambda_indexer.rules.limits import MAX_FIELD_LENGTH, MAX_METADATA_BYTES
from lambda_indexer.rules.model.names import FileName

_ZIP_ERRORS = (
    zipfile.BadZipFile, zlib.error, struct.error, EOFError, OverflowError, RuntimeError, ValueError,
)  # fmt: skip
_KNOWN_FORMAT = re.compile(rb"(?im)^wheel-version:[ \t]*[01]\b")


class WheelArchive:
    def __init__(self, archive: zipfile.ZipFile, name: FileName, size: int) -> None:
        self._archive, self._name, self._size = archive, name, size
        self._paths = [p for p in archive.namelist() if p.partition("/")[0].endswith(".dist-info")]
        folders = sorted({path.partition("/")[0] for path in self._paths})
        if len(folders) > 1:
            shown = ", ".join(quoted(folder) for folder in folders[:3])
            raise UnusableError(
                f"it has several top-level .dist-info folders for METADATA: {shown}."
            )
        self._folder = "".join(folders)

    def contents(self) -> Contents:
        self._find("METADATA")
        project, folder = self._name.project, self._folder
        if not canonicalize_name(folder).startswith(project):
            raise UnusableError(f"its folder {quoted(folder)} is not named for {project}.")
        for needed in ("WHEEL", "RECORD"):
            if f"{folder}/{needed}" not in self._paths:
                raise UnusableError(f"it has no .dist-info/{needed} file, which installers need.")
        metadata = self.member("METADATA", MAX_METADATA_BYTES)
        contents = check_metadata(metadata, self._name, "METADATA")
        data_folder = folder.removesuffix(".dist-info") + ".data"
        check_members(self._archive.infolist(), data_folder, self._size)
        if not _KNOWN_FORMAT.search(self.member("WHEEL", MAX_METADATA_BYTES)):
            raise UnusableError("its WHEEL file has no Wheel-Version 1.x, which installers need.")
        return replace(contents, pins=pins_in(metadata))

    def member(self, name: str, most_bytes: int) -> bytes:
        member = self._find(name)
        if (size := max(member.file_size, member.compress_size)) > most_bytes:
            limit = f"{most_bytes >> 20} MiB" if most_bytes >> 20 else f"{most_bytes >> 10} KiB"
            raise UnusableError(f"its {name}, {size:,} bytes, is past the limit of {limit}.")
        # zipfile bounds its output only for these two methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnusableError(f"its {name} is compressed by another method than deflate.")
        with self._archive.open(member) as file:
            return file.read(member.file_size + 1)

    def _find(self, name: str) -> zipfile.ZipInfo:
        path = f"{self._folder}/{name}"
        if (copies := self._paths.count(path)) != 1:
            raise UnusableError(f"it has {copies or 'no'} top-level .dist-info/{name} files.")
        return self._archive.getinfo(path)


@contextmanager
def open_wheel(name: FileName, size: int, read: ReadRange) -> Iterator[WheelArchive]:
    try:
        with zipfile.ZipFile(RangeFile(size, read)) as archive:
            yield WheelArchive(archive, name, size)
    except _ZIP_ERRORS as error:
        cause = str(error)[:MAX_FIELD_LENGTH]
        raise UnusableError(
            f"it is truncated or not a zip file ({cause}). Upload it again."
        ) from error
