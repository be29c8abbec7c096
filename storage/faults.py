"""What a failure of a disk or a service means to the user."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from dask_sk.errors import DaskSKError, InputError, InterruptedJobError, MissingFileError
from dask_sk.storage.remote import s3_response

RESUME = "run the same command again: a job with a store continues where it stopped."
_NOT_A_PLACE = (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError)
_NO_CREDENTIALS = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")


@contextmanager
def storage_errors(place: object, only: type[Exception] = Exception) -> Iterator[None]:
    """Turn a failure of the disk or the service into a message. An outage is never 'missing'."""
    try:
        yield
    except (DaskSKError, MemoryError):
        raise
    # Each file system raises the errors of its own client library.
    except (*_NOT_A_PLACE, FileNotFoundError, only) as error:
        raise _explained(error, str(place)) from error


def _explained(error: Exception, place: str) -> DaskSKError:
    code, cause = s3_code(error), str(error).rstrip(".")
    if code == "NoSuchBucket":
        return MissingFileError(
            f"The bucket of {place} does not exist. Create it, or check its name and "
            "AWS_ENDPOINT_URL."
        )
    if (code and isinstance(error, PermissionError)) or type(error).__name__ in _NO_CREDENTIALS:
        return InputError(
            f"Cannot use {place}: {cause}. Check the credentials (AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE) and their rights."
        )
    if isinstance(error, (*_NOT_A_PLACE, FileNotFoundError)) or _is_bad_name(error):
        kind = MissingFileError if isinstance(error, FileNotFoundError) else InputError
        cause = "its name is not valid on S3" if _is_bad_name(error) else cause
        return kind(f"Cannot use {place}: {cause}. Check the path and its rights.")
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        remedy = f"Free some space and {RESUME}"
        return InterruptedJobError(f"The disk or quota of {place} is full. {remedy}")
    return InterruptedJobError(f"The storage at {place} failed: {cause}. When it works, {RESUME}")


def s3_code(error: BaseException) -> str | None:
    return s3_response(error).get("Error", {}).get("Code")


def _is_bad_name(error: Exception) -> bool:
    return s3_code(error) == "InvalidBucketName" or type(error).__name__ == "ParamValidationError"


@contextmanager
def if_present() -> Iterator[None]:
    """Pass over a missing file. A missing bucket is a mistake, not an empty folder."""
    try:
        yield
    except FileNotFoundError as error:
        if s3_code(error) == "NoSuchBucket":
            raise
