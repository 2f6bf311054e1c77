"""Zip archives, which are unpacked into the temporary folder and read as a folder is."""

import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.limits import check_archive
from fairsql.sources.source_format import Format, FoundTable, name_parts

_ENCRYPTED = 0x1


class ZipArchive(Format):
    suffixes = (".zip",)
    why_not_data = "unpacked beside it"
    is_archive = True

    def is_data(self, path: Path) -> bool:
        """A download is often kept beside its contents, whose rows would then count twice."""
        read = {suffix for each in self.reading.formats for suffix in each.suffixes} - {".txt"}
        with _opened(path, path.name) as archive:
            files = [(_way(each), each.file_size) for each in archive.infolist()]
        return not (data := [file for file in files if _is_data(file[0], read)]) or not all(
            any(
                copy.is_file() and copy.stat().st_size == size
                for copy in (path.parent / way, path.with_suffix("") / way, path.parent / way.name)
            )
            for way, size in data
        )

    def tables(self, place: Path, source: Source, origin: str) -> list[FoundTable]:
        unpacked = self.opened.enter_context(tempfile.TemporaryDirectory(dir=self.engine.folder))
        # A data set at the top takes its name from this folder.
        folder = Path(unpacked).resolve() / (place.stem.strip(".") or "data")
        folder.mkdir()
        with _opened(place, origin) as archive:
            files = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
            _check_safe(files, origin)
            check_archive(len(files), sum(f.file_size for f in files), place.stat().st_size, origin)
            for file in files:
                # Only plain files are made, so no link can lead out of the folder.
                path = folder / _way(file)
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(file) as packed, path.open("xb") as copy:
                    shutil.copyfileobj(packed, copy)
        return self.reading.tables_in_folder(folder, source, self.reading, (place, origin))


def _way(file: ZipInfo) -> Path:
    """Windows writes either slash."""
    return Path(*PureWindowsPath(file.filename).parts)


def _is_data(way: Path, suffixes: set[str]) -> bool:
    return name_parts(way)[1] in suffixes and not way.name.startswith(".")


def _check_safe(files: Sequence[ZipInfo], origin: str) -> None:
    for file in files:
        way = PureWindowsPath(file.filename)
        if way.anchor or ".." in way.parts:
            fault = "would be unpacked outside its folder"
        elif file.flag_bits & _ENCRYPTED:
            fault = "needs a password"
        elif file.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            # Python holds only these two to the size that the archive states.
            fault = "is compressed by a method other than Deflate"
        else:
            continue
        raise SourceError(
            f"{file.filename!r} in {origin} {fault}. If you trust the archive, unpack it yourself "
            "and pass the folder."
        )


@contextmanager
def _opened(path: Path, origin: str) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except FileExistsError as error:
        raise SourceError(f"{origin} holds two files of one name. Pack it again.") from error
    except (BadZipFile, EOFError, NotImplementedError, UnicodeError, zlib.error) as error:
        raise SourceError(
            f"Cannot read {origin}: {error}. Check that it is whole, or pack it again."
        ) from error
