"""When two spellings are one name."""

from unicodedata import normalize


def name_key(name: str) -> str:
    """Case, spacing, the encoding of accents and a final full stop make no difference."""
    return " ".join(normalize("NFKC", name).casefold().split()).rstrip(".")
