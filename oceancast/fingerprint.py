"""Short digests that tell when something derived must be rebuilt."""

import hashlib
import json

_ENCODER = json.JSONEncoder(sort_keys=True, default=str)


def fingerprint(*parts: object) -> str:
    """Digest JSON values and dates, alike in every process and on every machine."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:16]
