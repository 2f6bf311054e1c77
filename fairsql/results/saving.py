"""Replace the result in a folder, all of it or none of it, and touch nobody else's files.

The hidden folder `.fairsql` holds a lock and the digest of each file that was saved. New files are
written there in full. Then the earlier files are moved aside and the new ones moved in, so the
folder never shows parts of two results. Renaming the new list of digests commits the save; until
then `_settle` undoes it, at once after an error and at the next save after a kill.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from fairsql.core.text import listing
from fairsql.errors import EngineError, SaveError
from fairsql.options.job_file import Job, expanded
from fairsql.results.files import (
    COPY_SUFFIX,
    DATA,
    HOLDOUT,
    HOLDOUT_SCRIPT,
    JOB,
    PLAN,
    REPORT,
    RESOLVED_JOB,
    SCRIPT,
    SUMMARY,
    SURPLUS,
    TRANSFORM_SCRIPT,
    Writer,
)

# The files with rows that each verb saves.
_ROW_FILES = {
    "transform": (DATA, SCRIPT, PLAN, TRANSFORM_SCRIPT),
    "integrate": (DATA, SCRIPT, PLAN, TRANSFORM_SCRIPT),
    "wrangle": (DATA, SCRIPT, PLAN, TRANSFORM_SCRIPT),
    "tailor": (DATA, SCRIPT, SURPLUS),
}

# Long enough for another run to write tens of millions of rows.
LOCK_SECONDS = 120.0


@dataclass(frozen=True)
class Destination:
    """An output folder, as one job sees it.

    Attributes:
        reads: The files and folders that the job reads.
        job_file: The job file that is being run, if any.
    """

    folder: Path
    reads: Collection[Path] = ()
    job_file: Path | None = None

    def check(self, names: Collection[str] = ()) -> None:
        """Raise now what saving files of these names would raise, and leave no trace."""
        names = [*names, JOB, REPORT, SUMMARY]
        with self._explained():
            if any(os.path.lexists(self.folder / name) for name in (*names, self._state.name)):
                with self._held():
                    self._plan(names)
            else:
                # Making the folder and removing it again could pull it from under another run.
                nearest = next(p for p in (self.folder, *self.folder.parents) if p.exists())
                tempfile.TemporaryFile(dir=nearest).close()

    def write(self, writers: Mapping[str, Writer]) -> None:
        with self._explained(), self._held():
            places, leaving, kept = self._plan(writers)
            new = self._state / "new"
            new.mkdir()
            for name, writer in writers.items():
                writer(new / places[name])
            digests = {name: _digest(new / name, flush=True) for name in places.values()}
            # Writing may have taken minutes, in which the user may have put a file there.
            if self._plan(writers) != (places, leaving, kept):
                raise SaveError(f"The files in {self.folder} changed during the save. Save again.")
            self._swap(leaving, digests, kept)

    @property
    def _state(self) -> Path:
        return self.folder / ".fairsql"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            if self.folder.is_file():
                raise SaveError(f"Cannot save in {self.folder}: it is a file. Name a folder.")
            if any(_same(self.folder, path) for path in self.reads):
                raise SaveError(
                    f"{self.folder} is a source of this job, and no source is ever changed. "
                    f"Name another folder, such as {self.folder / 'out'}."
                )
            yield
        except Timeout as error:
            raise SaveError(
                f"Another run is saving in {self.folder}. Wait for it, or name another folder."
            ) from error
        except (OSError, EngineError) as error:
            raise SaveError(
                f"Cannot save in {self.folder}: {_cause(error)}. Nothing there was changed. "
                "Remove the cause, or name another folder."
            ) from error

    @contextmanager
    def _held(self) -> Iterator[None]:
        made = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        try:
            self._state.mkdir(parents=True, exist_ok=True)
            with FileLock(self._state / "lock", timeout=LOCK_SECONDS):
                try:
                    self._settle()
                    yield
                finally:
                    self._settle()
                    if not (self._state / "files.json").exists():
                        shutil.rmtree(self._state, ignore_errors=True)
        finally:
            for path in made:
                with suppress(OSError):  # It is not empty if the save succeeded.
                    path.rmdir()

    def _plan(self, names: Collection[str]) -> tuple[dict[str, str], list[str], dict[str, str]]:
        """The name to give each new file, the files to remove, and the digests of those to keep."""
        own = self._intact("files.json")
        places = {name: name for name in names}
        if self.job_file and JOB not in own and _same(self.folder / JOB, self.job_file):
            places[JOB] = RESOLVED_JOB
        touched = dict.fromkeys([*places.values(), *own])
        read = [name for name in touched if any(_same(self.folder / name, p) for p in self.reads)]
        kept = {n: own[n] for n in read if n.endswith(COPY_SUFFIX) and n not in places}
        if sources := [name for name in read if name not in kept]:
            raise SaveError(
                f"Saving in {self.folder} would replace {listing(sources)}, which this job reads. "
                "Name another folder."
            )
        if foreign := [n for n in touched if n not in own and os.path.lexists(self.folder / n)]:
            raise SaveError(
                f"Saving in {self.folder} would overwrite {listing(foreign)}, which fairsql did "
                "not write or which has been edited since. Move it, or name another folder."
            )
        return places, [name for name in own if name not in kept], kept

    def _intact(self, record: str) -> dict[str, str]:
        """The folder's files that are still as a list of digests says."""
        try:
            digests = dict(json.loads((self._state / record).read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            return {}
        return {
            path.name: digests[path.name]
            for path in sorted(self.folder.iterdir())
            if path.name in digests
            and not path.is_symlink()
            and _digest(path) == digests[path.name]
        }

    def _swap(self, leaving: list[str], digests: dict[str, str], kept: dict[str, str]) -> None:
        pending, old = self._state / "pending.json", self._state / "old"
        pending.write_text(json.dumps({**kept, **digests}, indent=2), encoding="utf-8")
        _digest(pending, flush=True)
        old.mkdir()
        # The summary goes first and comes last, so a folder that has one is whole.
        for name in sorted(leaving, key=lambda name: name != SUMMARY):
            (self.folder / name).replace(old / name)
        for name in sorted(digests, key=lambda name: name == SUMMARY):
            (self._state / "new" / name).replace(self.folder / name)
        pending.replace(self._state / "files.json")

    def _settle(self) -> None:
        """Undo a save that was not committed, and clear away what any save left behind."""
        pending, old, new = (self._state / name for name in ("pending.json", "old", "new"))
        if pending.exists() and old.exists():
            unmoved = {n for n in self._intact("files.json") if not (old / n).exists()}
            arrived = self._intact("pending.json").keys() - unmoved
            for name in sorted(arrived, key=lambda name: name != SUMMARY):
                if not (new / name).exists():
                    (self.folder / name).replace(new / name)
            for path in sorted(old.iterdir(), key=lambda path: path.name == SUMMARY):
                if not os.path.lexists(self.folder / path.name):
                    path.replace(self.folder / path.name)
        pending.unlink(missing_ok=True)
        for leftover in (old, new):
            shutil.rmtree(leftover, ignore_errors=True)


def output_folder(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or not str(given) or "\0" in str(given):
        raise SaveError(f"Name a folder to save in, such as 'out', not {given!r}.")
    return Path(os.path.realpath(expanded(given)))


def check_folder(job: Job, where: str | os.PathLike[str]) -> None:
    """Refuse, before the work is done or paid for, a folder in which the job could not be saved."""
    names = _ROW_FILES.get(str(job.verb), (DATA,) if job.options.get("reweigh") else ())
    if job.options.get("holdout") and not job.part:
        names = (*names, HOLDOUT, HOLDOUT_SCRIPT)
    Destination(output_folder(where), job.reads, job.file).check(names)


def _cause(error: Exception) -> str:
    """The system's words for it, which DuckDB wraps in its own."""
    if number := re.search(r'"errno":"(\d+)"', str(error)):
        return os.strerror(int(number[1]))
    return (getattr(error, "strerror", None) or str(error)).rstrip(".")


def _same(path: Path, other: Path) -> bool:
    return path.exists() and other.exists() and path.samefile(other)


def _digest(path: Path, *, flush: bool = False) -> str:
    """A file's SHA-256. A folder of Parquet files has that of its parts."""
    if path.is_dir():
        parts = [(part.name, _digest(part, flush=flush)) for part in sorted(path.iterdir())]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    if flush:
        with path.open("r+b") as written:
            os.fsync(written.fileno())
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
