"""An uploaded file is kept nowhere, so a page with a second step carries it in a hidden field."""

import base64
import zlib
from contextlib import suppress

from flask import current_app

from client.errors import Refusal

_OTHER_FIELDS_BYTES = 100_000


def packed(content: bytes) -> str:
    text = base64.b64encode(zlib.compress(content)).decode()
    if len(text) > current_app.config["MAX_CONTENT_LENGTH"] - _OTHER_FIELDS_BYTES:
        raise Refusal(
            "This file is too large for the dashboard. Divide it, or use the command line."
        )
    return text


def unpacked(text: str) -> bytes:
    unpacker = zlib.decompressobj()
    with suppress(ValueError, zlib.error):
        most = current_app.config["MAX_CONTENT_LENGTH"]
        content = unpacker.decompress(base64.b64decode(text), most)
        if unpacker.eof:
            return content
    raise Refusal("The file did not arrive whole. Choose it again.")
