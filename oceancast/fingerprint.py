"""Short digests that tell when something derived must be rebuilt."""

import hashlib
import json


def fingerprint(*parts: object) -> str:
    """Digest JSON values and dates, alike in every process and on every machine."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
