"""Hand data to a page as a script, since a page that is opened from a folder may fetch no other."""

import base64
import zlib


def pack(content: bytes) -> bytes:
    """Return a script for `unpack` in static/bulletin.js to read."""
    return b'document.currentScript.packed="%s"' % base64.b64encode(zlib.compress(content, 3))
