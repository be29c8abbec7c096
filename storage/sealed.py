"""JSON documents that carry their own checksum."""

import hashlib
import json
from typing import Any

from dask_sk.errors import InputError


def checksum(document: Any) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:32]


def seal(document: dict[str, Any], inside: str | None = None) -> bytes:
    """The document's bytes, with a checksum at its top or in its member ``inside``."""
    sealed = json.loads(json.dumps(document))
    digest = checksum(sealed)
    (sealed[inside] if inside else sealed)["checksum"] = digest
    return json.dumps(sealed, indent=1).encode()


def unseal(data: bytes, inside: str | None = None) -> dict[str, Any] | None:
    """The inverse of `seal`; None if the bytes are damaged."""
    try:
        document = json.loads(data)
        digest = (document[inside] if inside else document).pop("checksum")
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return document if digest == checksum(document) else None


def check_version(document: dict[str, Any], member: str, newest: int, place: object) -> None:
    if document[member] > newest:
        raise InputError(
            f"{place} has {member.replace('_', ' ')} {document[member]}, and this dask-sk reads "
            f"up to {newest}. Upgrade dask-sk."
        )
