"""Runs `scat` as a user would, in this process."""

import json
import os
from unittest import mock

from click.testing import CliRunner

from scatcli.cli import main


def scat(*arguments, status=0):
    with mock.patch.dict(os.environ):  # --threads sets variables
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def scat_json(*arguments):
    return json.loads(scat(*arguments, "--json").stdout)


def refusal(*arguments):
    """The message of a command that must exit with 2."""
    return scat(*arguments, status=2).stderr


def sets(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]
