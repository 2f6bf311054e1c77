"""A file that holds what a run has paid for, from its first request until its result is saved.

It is only appended to. Each entry has its length and checksum, so a torn one ends the file.
"""

import hashlib
import io
import json
import os
import struct
import tempfile
import time
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from filelock import FileLock, Timeout
from platformdirs import user_state_path

from fairsql.core.text import listing
from fairsql.errors import OptionError, SaveError
from fairsql.options.job_file import expanded
from fairsql.tailoring.market import exact_amount
from fairsql.tailoring.providers.replies import as_table, stacked
from fairsql.tailoring.receipts import Receipt

_START = b"fairsql journal 1\n"
# The lengths of an entry's JSON and of its Arrow rows, and the checksum of both.
_HEAD = struct.Struct("<QQI")
_SUFFIX = ".journal"
# A run that returned its result, and one that is still buying or was killed.
_RETURNED, _RUNNING = ".returned", ".running"
# Written bytes outlive the process at once. Forcing them to the disk, against a power cut, can take
# far longer than a quick reply, so it waits until it costs no more than this share of the run.
_SYNCING_SHARE = 0.1
# JSON gives back a row of these unchanged, in a twentieth of the time that Arrow takes.
_PLAIN = frozenset([str, int, float, bool, type(None)])
_FIGURES = ("price", "draws", "taken", "rows", "seed", "fingerprint", "copy_fingerprint")


class Journal:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path, self._file = path, file
        self._next_sync = 0.0

    def open_account(self, receipt: Receipt) -> None:
        """A source's price from here on, and all that it was paid before."""
        self._append({"account": receipt.to_dict(), "spent": str(receipt.spent)}, receipt.copy)

    def add_reply(self, source: str, rows: pa.Table, paid: int) -> None:
        self._append({"source": source, "paid": paid, "fresh": len(rows)}, rows)

    def add_row(self, source: str, row: object) -> None:
        """One that a generator gave, which may be killed before its next."""
        if type(row) is dict and _PLAIN.issuperset(map(type, row.values())):
            named = {str(name): value for name, value in row.items()}
            self._append({"source": source, "paid": 1, "fresh": 1, "row": named})
        elif isinstance(row, Mapping):
            self.add_reply(source, as_table([row]), 1)

    def add_draws(self, source: str, paid: int, fresh: int) -> None:
        """From a table, whose rows can be found again."""
        self._append({"source": source, "paid": paid, "fresh": fresh})

    def sync(self) -> None:
        started = time.monotonic()
        os.fsync(self._file.fileno())
        self._next_sync = started + (time.monotonic() - started) / _SYNCING_SHARE

    def _append(self, entry: Mapping[str, object], rows: pa.Table | None = None) -> None:
        text, stream = json.dumps(entry).encode(), io.BytesIO()
        if rows is not None:
            with pa.ipc.new_stream(stream, rows.schema) as writer:
                writer.write_table(rows)
        body = text + stream.getvalue()
        try:
            self._file.write(_HEAD.pack(len(text), len(body) - len(text), zlib.crc32(body)) + body)
            self._file.flush()
            if time.monotonic() >= self._next_sync:
                self.sync()
        except OSError as error:
            raise SaveError(f"Cannot write the paid rows to disk: {error.strerror}.") from error


def journal_folder(given: object) -> Path:
    if isinstance(given, str | os.PathLike):
        return expanded(given).resolve()
    return user_state_path("fairsql", appauthor=False) / "paid"


@contextmanager
def new_journal(
    folder: Path, functions: Collection[str], accounts: Iterable[Receipt]
) -> Iterator[Journal]:
    """It gets its name only once it holds the `accounts`, so it can replace an earlier run's."""
    prefix = f"{_job_name(functions)}-{time.strftime('%Y%m%d-%H%M%S')}-"
    with ExitStack() as held:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, name = tempfile.mkstemp(".new", prefix, folder)  # Only its owner may read it.
            draft, path = Path(name), Path(name).with_suffix(_SUFFIX)
            held.callback(draft.unlink, missing_ok=True)
            held.callback(path.with_suffix(_RUNNING).unlink, missing_ok=True)
            held.enter_context(FileLock(path.with_suffix(_RUNNING), mode=0o600))
            with os.fdopen(handle, "wb") as file:
                file.write(_START)
                start = Journal(draft, file)
                for receipt in accounts:
                    start.open_account(receipt)
                start.sync()
            file = draft.replace(path).open("ab")
            held.callback(_close, file)
        except OSError as error:
            raise SaveError(
                f"Cannot keep paid rows in {folder}: {error.strerror}. Nothing was bought. Name "
                "another folder in paid_dir."
            ) from error
        yield Journal(path, file)
        with suppress(OSError):  # Raising now would take the paid rows with it.
            os.fsync(file.fileno())
            path.with_suffix(_RETURNED).touch(0o600)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):
        file.close()


def discard(journal: Path | None) -> None:
    if journal and journal.suffix == _SUFFIX:
        for suffix in (_SUFFIX, _RETURNED, _RUNNING):
            with suppress(OSError):
                journal.with_suffix(suffix).unlink()


def last_journal(folder: Path, functions: Collection[str]) -> Path:
    """What `resume=True` means: the run that was killed, or else the latest that was not saved."""
    killed, returned = _left_behind(folder, functions)
    if len(killed) > 1:
        raise OptionError(
            f"{len(killed)} runs of these callables were killed: {listing(map(str, killed))}. "
            "Pass one of them as resume."
        )
    if not killed and not returned:
        raise OptionError(
            f"{folder} has no unsaved run of callables with these names, from this working "
            "directory. Pass its file, or the folder that it was saved in, as resume."
        )
    return (killed or returned)[-1]


def warn_of_killed_runs(folder: Path, functions: Collection[str]) -> None:
    for path in _left_behind(folder, functions)[0]:
        warnings.warn(
            f"A run of these callables was killed, and its paid rows are in {path}. To use them, "
            "stop now and pass resume=True. Otherwise delete that file.",
            stacklevel=3,
        )


def journal_receipts(path: Path) -> list[Receipt]:
    accounts: dict[str, Receipt] = {}
    payments: dict[str, list[tuple[dict[str, Any], pa.Table | None]]] = {}
    try:
        if _is_running(path):
            raise ValueError("its run is still buying")
        for entry, rows in _entries(path):
            if account := entry.get("account"):
                figures = {name: account[name] for name in _FIGURES}
                spent = Fraction(entry["spent"])
                accounts[account["name"]] = Receipt(
                    account["name"], spent=spent, copy=rows, **figures
                )
            else:
                payments.setdefault(entry["source"], []).append((entry, rows))
        return [_settled(each, payments.get(name, [])) for name, each in accounts.items()]
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise OptionError(f"Cannot resume from {path}: {error}.") from error


def _settled(account: Receipt, payments: list[tuple[dict[str, Any], pa.Table | None]]) -> Receipt:
    tables = [account.copy]
    for is_row, run in groupby(payments, key=lambda payment: "row" in payment[0]):
        entries, replied = zip(*run, strict=True)
        tables += [as_table([entry["row"] for entry in entries])] if is_row else replied
    paid, replies = sum(entry["paid"] for entry, _ in payments), list(filter(None, tables))
    return replace(
        account,
        draws=account.draws + paid,
        spent=account.spent + paid * exact_amount(account.price),
        taken=account.taken + sum(entry["fresh"] for entry, _ in payments),
        copy=stacked(replies) if replies else None,
    )


def _entries(path: Path) -> Iterator[tuple[dict[str, Any], pa.Table | None]]:
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(len(_START)) != _START:
            raise ValueError("it is neither a journal of tailor nor the folder of a saved result")
        while len(head := file.read(_HEAD.size)) == _HEAD.size:
            text, rows, checksum = _HEAD.unpack(head)
            body = file.read(min(text + rows, size))
            if not text or len(body) != text + rows or zlib.crc32(body) != checksum:
                return
            table = pa.ipc.open_stream(body[text:]).read_all() if rows else None
            yield json.loads(body[:text]), table


def _job_name(functions: Collection[str]) -> str:
    """The same for runs of callables with the same names, from the same working directory."""
    job = json.dumps([str(Path.cwd()), *sorted(functions)])
    return hashlib.sha256(job.encode()).hexdigest()[:8]


def _left_behind(folder: Path, functions: Collection[str]) -> tuple[list[Path], list[Path]]:
    """The journals of killed runs and of those that returned, the latest last."""
    found: dict[bool, list[tuple[int, Path]]] = {False: [], True: []}
    for path in folder.glob(f"{_job_name(functions)}-*{_SUFFIX}"):
        with suppress(OSError):  # Another run may be removing it.
            if not _is_running(path):
                found[path.with_suffix(_RETURNED).exists()].append((path.stat().st_mtime_ns, path))
    killed, returned = ([path for _, path in sorted(found[each])] for each in (False, True))
    return killed, returned


def _is_running(path: Path) -> bool:
    """The system frees a run's lock when its process dies."""
    if not (lock := path.with_suffix(_RUNNING)).exists():
        return False
    try:
        with FileLock(lock, timeout=0, mode=0o600):
            return False
    except Timeout:
        return True
