"""Failures that a user can mend. Each message names the cause and the remedy."""


class OceancastError(Exception):
    """The command line prints these as one message, without a traceback."""


class ConfigError(OceancastError):
    """The config file, an option or an environment variable is wrong."""


class InputError(OceancastError):
    """Input data is unreadable, ambiguous or unfit for the job."""


class StoreError(OceancastError):
    """The store is unreachable, busy, or was written by a newer release."""


class BusyError(StoreError):
    """Another run holds a lock."""


class SourceError(OceancastError):
    """A live provider gave no data. The cycle goes on with what the archive holds."""


class CredentialsError(SourceError):
    """A provider's credentials are missing or were refused, so trying again cannot help."""


class FeedError(SourceError):
    """The weather, a logger or a depth is not up to date. The sea's own input is."""


def require_format(found: int, known: int, what: str) -> None:
    """Refuse what a newer release stored."""
    if found > known:
        raise StoreError(
            f"{what} has format {found}, and this release reads up to {known}. Upgrade oceancast."
        )
