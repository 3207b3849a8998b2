"""Copies an object inside the store: in one request or in ranges, as S3 or as R2 wants it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.storage.scheduling import Threads

MOST_BYTES_IN_ONE_COPY = 5_000_000_000
_RANGE_BYTES = 512 << 20
_AT_ONCE = 8
_R2_CONDITIONS = {
    "R2IfMatch": "cf-copy-destination-if-match",
    "R2IfNoneMatch": "cf-copy-destination-if-none-match",
}


class Copy(Struct, frozen=True):
    """One copy. Each mapping holds boto3's arguments."""

    call: Callable[..., Any]  # makes a named request about the destination
    size: int
    source: Mapping[str, Any]
    source_condition: Mapping[str, str]
    condition: Mapping[str, str]
    headers: Mapping[str, Any]
    tags: Mapping[str, str]

    def on_s3(self) -> None:
        origin, headers = {**self.source, **self.source_condition}, {**self.headers, **self.tags}
        if self.size > MOST_BYTES_IN_ONE_COPY:
            self._in_ranges(origin, headers, self.condition)
        else:
            # Copying annotations would need more rights.
            directives = {"AnnotationDirective": "EXCLUDE", "TaggingDirective": "REPLACE"}
            self._whole(**origin, **headers, **self.condition, **directives)

    def on_r2(self) -> None:
        """R2 has no tags, its own headers for a destination's condition, and none on ranges."""
        if self.size > MOST_BYTES_IN_ONE_COPY:
            self._in_ranges(self.source, self.headers, {})
        else:
            condition = {f"R2{name}": value for name, value in self.condition.items()}
            self._whole(**self.source, **self.source_condition, **self.headers, **condition)

    def _whole(self, **options: Any) -> None:
        self.call("copy_object", MetadataDirective="REPLACE", **options)

    def _in_ranges(
        self, origin: Mapping[str, Any], headers: Mapping[str, Any], condition: Mapping[str, str]
    ) -> None:
        upload = self.call("create_multipart_upload", **headers)["UploadId"]

        def copy(start: int) -> dict[str, Any]:
            number, last = start // _RANGE_BYTES + 1, min(start + _RANGE_BYTES, self.size) - 1
            span = {"PartNumber": number, "CopySourceRange": f"bytes={start}-{last}"}
            reply = self.call("upload_part_copy", UploadId=upload, **span, **origin)
            return {"PartNumber": number, "ETag": reply["CopyPartResult"]["ETag"]}

        try:
            parts = {"Parts": Threads().each(copy, range(0, self.size, _RANGE_BYTES), _AT_ONCE)}
            self.call(
                "complete_multipart_upload", UploadId=upload, MultipartUpload=parts, **condition
            )
        except WheelIndexError:
            with suppress(WheelIndexError):  # what was copied would be billed until it expires
                self.call("abort_multipart_upload", UploadId=upload)
            raise


def take_r2_conditions(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    """A botocore hook that sets aside the arguments which its model of S3 does not have."""
    given = _R2_CONDITIONS.keys() & params.keys()
    context["r2"] = {_R2_CONDITIONS[name]: params.pop(name) for name in given}


def send_r2_conditions(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    """A botocore hook that adds them to the request's headers."""
    params["headers"].update(context["r2"])
