"""When two spellings are one name, and the address that a name gets."""

import re
from unicodedata import normalize

from oceancast.fingerprint import fingerprint


def name_key(name: str) -> str:
    """Case, spacing, the encoding of accents and a final full stop make no difference."""
    return " ".join(normalize("NFKC", name).casefold().split()).rstrip(".")


def slug(name: str) -> str:
    """Return a name's Latin letters and digits, joined by hyphens. It may be empty."""
    plain = normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:40].rstrip("-")


def site_page(name: str) -> str:
    """Return the key of a site's page, beside a bulletin's `index.html`.

    It follows from the name alone, so a link that was shared outlives any change to other sites.
    """
    return f"sites/{slug(name) or 'site'}-{fingerprint(name)[:6]}.html"
