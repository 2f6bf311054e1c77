"""One line on a terminal that says what long work is doing. Anywhere else nothing is written."""

import shutil
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_SECONDS_BETWEEN_DRAWS = 0.2
_FORMAT = "[{elapsed}] {desc}"


@dataclass
class Stage:
    """In `text`, `{done}` stands for the work that is done, and `{turn}` counts like stages."""

    text: str
    turn: int = 1
    done: int = 0

    def advance(self, amount: int = 1) -> None:
        self.done += amount

    def __str__(self) -> str:
        return self.text.format(done=f"{self.done:,}", turn=self.turn)


class _Line:
    """A thread of its own redraws it, so the clock runs during a long query or fit."""

    def __init__(self, first: Stage) -> None:
        from tqdm import tqdm  # Slow to import, and of no use without a terminal.

        self.stage = first
        self.turns = Counter([first.text])
        # Asked for its size, a container's terminal may say 0, and tqdm would then show nothing.
        width, height = shutil.get_terminal_size()
        self._bar = tqdm(
            desc=str(first), bar_format=_FORMAT, leave=False, ncols=width - 1, nrows=height
        )
        self._closed = threading.Event()
        self._clock = threading.Thread(target=self._keep_drawing, daemon=True)
        self._clock.start()

    def draw(self) -> None:
        self._bar.set_description_str(str(self.stage))

    def _keep_drawing(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_DRAWS):
            self.draw()

    def close(self) -> None:
        self._closed.set()
        self._clock.join()
        self._bar.close()


_line: ContextVar[_Line | None] = ContextVar("progress line", default=None)


@contextmanager
def stage(text: str) -> Iterator[Stage]:
    """Show `text` while a block or a function runs. The outermost stage erases the line."""
    own = Stage(text)
    with ExitStack() as after:
        if line := _line.get():
            after.callback(setattr, line, "stage", line.stage)
            line.turns[text] += 1
            line.stage, own.turn = own, line.turns[text]
            if own.turn == 1:  # Stages that come by the hundred wait for the clock.
                line.draw()
        elif sys.stderr is not None and sys.stderr.isatty():
            line = _Line(own)
            after.callback(line.close)
            after.callback(_line.reset, _line.set(line))
        yield own
