"""The SHA-256 that ends a model file, checked without the `onnx` package."""

import hashlib
import re

from spectredge.errors import InputError
from spectredge.manifest import FORMAT_VERSION

# Protobuf lets a field be appended: ModelProto.metadata_props (14), key "sha256", a 64-byte value.
_FIELD = b"\x72\x4a\x0a\x06sha256\x12\x40"
_TRAILER_BYTES = len(_FIELD) + 64
_VERSION = re.compile(rb'\{"format_version": ?(\d+)')


def seal(model: bytes) -> bytes:
    return model + _FIELD + hashlib.sha256(model).hexdigest().encode()


def verify(content: bytes, name: str) -> str:
    """The digest of a whole, unchanged model file in a format that this release reads."""
    if not content:
        raise InputError(f"{name} is empty; copy or export the model again")
    # The version comes first: a later format may seal itself in another way.
    version = _VERSION.search(content)
    if version and int(version[1]) > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {int(version[1])}, newer than the {FORMAT_VERSION} "
            "that this spectredge reads; upgrade spectredge"
        )
    body, trailer = content[:-_TRAILER_BYTES], content[-_TRAILER_BYTES:]
    if not trailer.startswith(_FIELD):
        raise InputError(
            f"{name} has no digest at its end: it is truncated, or is not a model that spectredge wrote; "
            "copy or export it again"
        )
    digest = hashlib.sha256(body).hexdigest()
    if trailer[len(_FIELD) :] != digest.encode():
        raise InputError(f"{name} is damaged: its content does not match its digest; copy or export it again")
    return digest
