"""The command line in this process, which spares a test the seconds that imports take."""

from typer.testing import CliRunner

from oceancast.cli import build_app


def oceancast(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result
