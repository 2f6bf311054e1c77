"""A text file as a stream of lines or records, never held whole."""

import bz2
import codecs
import csv
import gzip
import io
import json
import lzma
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TextIO

from fairsql.errors import SourceError
from fairsql.sources.limits import MAX_LINE_BYTES

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bzip2", ".xz": "xz"}
# The head decides the layout and the first guess at types. Reading it takes about a millisecond.
_HEAD_CHARACTERS = 16_000
_HEAD_LINES = 40
_LONGEST_HEAD = 500_000


@dataclass(frozen=True)
class Head:
    lines: list[str]
    is_whole_file: bool


@dataclass(frozen=True)
class TextFile:
    """`origin` is its name in messages, and `encoding` is what the user said, if anything."""

    path: Path
    origin: str
    encoding: str | None = None

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(self.path.suffix.lower())

    def engine_options(self) -> dict[str, str] | None:
        """What DuckDB must be told to get the file's text, or None where it cannot."""
        encodings = {"utf-8-sig": "utf-8", "iso8859-1": "latin-1"}
        if self._mark.startswith(codecs.BOM_UTF16_LE):
            encodings["utf-16"] = "utf-16"
        encoding = encodings.get(self._codec)
        if encoding is None or self.compression in ("bzip2", "xz"):
            return None
        options = {"compression": self.compression, "encoding": encoding}
        return {name: value for name, value in options.items() if value and value != "utf-8"}

    @property
    def is_plain_utf8(self) -> bool:
        return self._codec == "utf-8-sig" and self._mark != codecs.BOM_UTF8

    def start(self) -> str:
        with self._text() as text:
            return text.read(_HEAD_CHARACTERS)

    def copy_as_utf8(self, copy: Path) -> Path:
        with self._text() as text, copy.open("w", encoding="utf-8", newline="") as out:
            shutil.copyfileobj(text, out)
        return copy

    def head(self) -> Head:
        lines: list[str] = []
        size = ended = quotes = 0
        for line in self.lines():
            # A survey's questions can fill many lines of one record.
            counted = ended if size < _LONGEST_HEAD else len(lines)
            if size > _HEAD_CHARACTERS and counted > _HEAD_LINES:
                return Head(lines, is_whole_file=False)
            lines.append(line)
            size += len(line)
            quotes += line.count('"')
            ended += quotes % 2 == 0
        return Head(lines, is_whole_file=True)

    def lines(self) -> Iterator[str]:
        with self._text() as text:
            while line := text.readline(MAX_LINE_BYTES + 1):
                if len(line if line.isascii() else line.encode()) > MAX_LINE_BYTES:
                    raise SourceError(
                        f"{self.origin} has a line of over {MAX_LINE_BYTES:,} bytes, which is "
                        "the limit. If it is a table, save it as Parquet."
                    )
                yield line

    @cached_property
    def _mark(self) -> bytes:
        """Room for a byte-order mark, and too little for a guess by anything else."""
        with self._bytes() as stream:
            return stream.read(3)

    @property
    def _codec(self) -> str:
        name = codecs.lookup(self.encoding or json.detect_encoding(self._mark)).name
        return "utf-8-sig" if name == "utf-8" else name

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        try:
            with self._bytes() as stream:
                yield io.TextIOWrapper(stream, self._codec, newline="")
        except UnicodeError as error:
            raise SourceError(
                f"{self.origin} is not {self.encoding or 'UTF-8'} text ({error}). Name its "
                "encoding, as in Source(..., encoding='cp1252') for Western European Windows."
            ) from error

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        openers: dict[str | None, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
        try:
            if self.compression == "zstd":
                import pyarrow as pa

                openers["zstd"] = lambda path, _: pa.input_stream(path, compression="zstd")
            with openers.get(self.compression, open)(self.path, "rb") as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise SourceError(
                f"Cannot read {self.origin}: {error}. Check that it is whole, or export it again."
            ) from error


def is_blank(path: Path) -> bool:
    """Latin-1 decodes any bytes, so the true encoding need not be known."""
    return not path.stat().st_size or not TextFile(path, path.name, "latin-1").start().strip()


def records(lines: Iterable[str], delimiter: str, *, spaced: bool, strict: bool = False) -> Any:
    """A `csv.reader`. With `spaced`, it drops the spaces that follow a delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if delimiter == " ":
        lines = (line.rstrip() + "\n" for line in lines)
    spaced = spaced or delimiter == " "
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=strict)
