"""Made-up databases with the names and shapes of real exports. exports.txt has the schemas."""

import re
import zlib
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from fitting.drawn_columns import Columns, Random, one_of, table_of
from tests.support.databases import Database, Link

_SCHEMAS = Path(__file__).with_suffix(".txt")
_TABLE = re.compile(r"(\S+) (\d+): (.*)")
_COLUMN = re.compile(r"([\w,]+)(=|>>|>|\^)([\w-]+)(\*?)")
_UNIQUE = "ngrkaut"


@cache
def schemas(file: Path = _SCHEMAS) -> dict[str, list[str]]:
    blocks = (block.splitlines() for block in file.read_text().strip().split("\n\n"))
    return {head.strip("[]"): tables for head, *tables in blocks if head.startswith("[")}


def export(name: str, lines: list[str]) -> Database:
    drawing = _Drawing(np.random.default_rng(zlib.crc32(name.encode())))
    for line in lines:
        table, rows, columns = _TABLE.fullmatch(line).groups()
        drawing.add(table, int(rows), columns.split())
    tables = {table: table_of(columns) for table, columns in drawing.tables.items()}
    return Database(name, tables, tuple(drawing.links), drawing.keys)


class _Drawing:
    def __init__(self, random: Random) -> None:
        self._random = random
        self.tables: dict[str, Columns] = {}
        self.links: list[Link] = []
        self.keys: dict[str, tuple[str, ...]] = {}

    def add(self, table: str, rows: int, columns: list[str]) -> None:
        self.tables[table] = own = {}
        # For each column that refers to a table: that table, and the row of it for each row.
        parents: dict[str, tuple[str, np.ndarray]] = {}
        for name, how, what, is_key in (_COLUMN.fullmatch(each).groups() for each in columns):
            names = tuple(name.split(","))
            if how == "^":
                parent, chosen = parents[what]
                own[name] = self.tables[parent][name][chosen]
                onward = (each for each in self.links if each[:2] == (parent, names))
                self.links += [link._replace(table=table) for link in onward]
            elif how != "=":
                parents[name] = what, self._rows_of(what, rows, table, once=how == ">>")
                for column, ref in zip(names, self.keys[what], strict=True):
                    own[column] = self.tables[what][ref][parents[name][1]]
                self.links.append(Link(table, names, what, self.keys[what]))
            elif what[0] == "s":
                via, (_, chosen) = next(iter(parents.items()))
                own[name] = _places(chosen) + int(what[1:] or 1)
                self.keys[table] = (*via.split(","), name)
            else:
                is_key = is_key or (not own and what[0] in _UNIQUE)
                own[name] = _values(self._random, what[0], what[1:], rows)
            if is_key:
                self.keys[table] = names

    def _rows_of(self, parent: str, rows: int, table: str, *, once: bool) -> np.ndarray:
        """Some parents have many children. Within one table, only the first rows have any."""
        size = len(self.tables[parent][self.keys[parent][0]])
        if once:
            return self._random.permutation(size)[:rows]
        weights = self._random.gamma(1.5, size=max(size // 4, 2) if parent == table else size)
        return self._random.choice(len(weights), rows, p=weights / weights.sum())


def _places(parents: np.ndarray) -> np.ndarray:
    """How many rows before each have its parent."""
    seen, places = Counter(), []
    for parent in parents:
        places.append(seen[parent])
        seen[parent] += 1
    return np.array(places)


def _values(random: Random, kind: str, detail: str, rows: int) -> np.ndarray:
    def words(count: int, letters: int = 7) -> np.ndarray:
        return np.array(list(map("".join, random.choice([*"aeioulmnrstk"], (count, letters)))))

    def among(spread: float) -> np.ndarray:
        return random.choice(int(spread * rows), rows, replace=False)

    first, *last = map(int, (detail or "1").split("-"))
    return {
        "n": lambda: np.arange(rows) + first,
        "g": lambda: np.sort(among(one_of(random, (1.2, 2, 6)))) + first,
        "r": lambda: among(100) + first,
        "k": lambda: np.char.add(words(1, 3)[0].upper(), (among(9) + 10_000).astype(str)),
        "a": lambda: random.permutation([*map("".join, product(ascii_uppercase, repeat=3))])[:rows],
        "u": lambda: np.array([random.bytes(12).hex() for _ in range(rows)]),
        "t": lambda: np.char.add(np.char.add(words(rows), " "), words(rows)),
        "c": lambda: random.choice(words(first, 5), rows),
        "i": lambda: random.integers(first, last[0] + 1, rows),
        "f": lambda: (900 * random.random(rows)).round(2),
        "d": lambda: np.datetime64("2015-01-01") + random.integers(3000, size=rows),
    }[kind]()
