"""How a saved file names another."""

import os
from pathlib import Path


def relative_path(path: Path, folder: Path) -> str:
    """The way from a resolved folder to the path. There is none to another drive."""
    # A link keeps its own name, because a table is named after it.
    path = path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
    if path.drive != folder.drive:
        return path.as_posix()
    way = Path(os.path.relpath(path, folder)).as_posix()
    return f"./{way}" if way.startswith("~") else way
