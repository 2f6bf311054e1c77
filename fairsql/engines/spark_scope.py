"""A verb leaves nothing cached on a cluster, whether it returns or fails. This needs no Spark."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_releases: ContextVar[ExitStack | None] = ContextVar("releases", default=None)


@contextmanager
def releasing() -> Iterator[None]:
    """Release, at the end, what is cached in the meantime. It also decorates a function."""
    with ExitStack() as releases:
        if not is_releasing():  # Otherwise the outer block still needs its cache.
            releases.callback(_releases.reset, _releases.set(releases))
        yield


def is_releasing() -> bool:
    return _releases.get() is not None


def at_the_end(release: Callable[[], object]) -> None:
    if (releases := _releases.get()) is not None:
        releases.callback(release)
