"""The command line in this process, which saves the seconds that a new one spends on imports."""

from typer.testing import CliRunner

from oceancast.cli import build_app


def said(*arguments):
    """Run a command that must succeed, and return its output."""
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
