"""For tests of the commands that talk to a server."""

from dataclasses import asdict

HOSTILE = "\x1b[2J\x07\x7f\x9b\u202e\u2028\r\nforged"


def reaching(app):
    """The variables that lead a command to this app."""
    variables = {f"BELFRY_APP_{name.upper()}": it for name, it in asdict(app.credentials).items()}
    return variables | {"BELFRY_PORT": str(app.server.port)}


def succeeded(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def failed(result):
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("belfry: ")
    return result.stderr
