"""How a command ends: its exit status, and the line that explains it."""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from fairsql.core.text import printable_lines
from fairsql.errors import FairSQLError

UNMET = 1
BAD_INPUT = 2
# Python's own status for a crash is 1, which a CI gate would take for an unmet goal.
CRASHED = 3
# Shells report a process that a signal ended as this plus the signal's number.
_SIGNALLED = 128


@contextmanager
def ending() -> Iterator[None]:
    """Turn errors and signals into a message and a status. SIGTERM unwinds as Ctrl-C does."""
    received = signal.SIGINT

    def terminate(*_: object) -> NoReturn:
        nonlocal received
        received = signal.SIGTERM
        raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except KeyboardInterrupt:
        leave(f"Stopped by {received.name}.", _SIGNALLED + received)
    except FairSQLError as error:
        leave(f"Error: {error}", BAD_INPUT)
    except MemoryError:
        leave("Error: Out of memory. Set --memory-limit, so that the job spills.", BAD_INPUT)
    except BrokenPipeError:
        raise  # The reader, such as `head`, has left. click ends quietly.
    except Exception:
        leave(f"{traceback.format_exc()}\nThis is a fault in fairsql. Please report it.", CRASHED)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def leave(message: str, status: int) -> NoReturn:
    click.echo(printable_lines(message), err=True)
    sys.exit(status)
