"""Progress, on a real pseudo-terminal. Like a container's, it gives its size as 0."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, suppress

import pyarrow as pa
import pytest

import fairsql
from fairsql.core.progress import stage

PEOPLE = pa.table({"sex": ["F", "M", "M"] * 200, "x": range(600), "hired": [0, 1] * 300})
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It has no pseudo-terminals.")


def shown_by(work):
    screen, keyboard = os.openpty()

    def read():
        text = b""
        with suppress(OSError):  # Linux's way to say that the other end is closed.
            while more := os.read(screen, 4096):
                text += more
        os.close(screen)
        return text.decode()

    with ThreadPoolExecutor() as pool:
        shown = pool.submit(read)
        with os.fdopen(keyboard, "w") as terminal, redirect_stderr(terminal):
            work()
    return shown.result()


def wrangle():
    fairsql.wrangle(PEOPLE, ["sex", "x", "hired"], sensitive="sex", label="hired")


@pytest.mark.slow
def test_a_job_keeps_to_one_line_and_shows_its_search_and_fits():
    shown = shown_by(wrangle)
    assert all(part in shown for part in ("Reading", "Searching", "Fitting model 1"))
    assert "\n" not in shown


def test_the_line_is_erased_before_an_error():
    def fail():
        with pytest.raises(ZeroDivisionError), stage("Dividing"):
            _ = 1 / 0

    *_, line, erased, rest = shown_by(fail).split("\r")
    assert (line[-8:], erased, rest) == ("Dividing", " " * len(line), "")


def test_nothing_is_written_without_a_terminal(capfd):
    fairsql.wrangle(PEOPLE, ["sex", "x"], sensitive="sex")
    assert capfd.readouterr() == ("", "")
