"""Runs a command in this process, which spares the seconds that a new one spends on imports."""

import io
import logging
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess

from sentinel import SentinelError
from sentinel.cli.app import build_app
from sentinel.cli.terminal import LogHandler, say


def run(*words, code=0):
    """As the `cli` fixture: checks the exit code, and gives `stdout` and `stderr`."""
    words, logger, handler = list(map(str, words)), logging.getLogger("sentinel"), LogHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        try:
            build_app(words[0])(words, prog_name="sentinel")
        except SystemExit as end:
            status = end.code
        except SentinelError as error:
            say(f"Error: {error}")
            status = 1
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
    assert status == code, stderr.getvalue()
    return CompletedProcess(words, status, stdout.getvalue(), stderr.getvalue())
