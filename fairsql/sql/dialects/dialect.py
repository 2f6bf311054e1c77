"""What differs between the SQL of the engines, and the layout that all their scripts share."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from sqlglot import exp

from fairsql.core.text import printable
from fairsql.sql import syntax
from fairsql.sql.script import RUNS_IN, Script, Step

_WIDTH = 100


class Dialect(ABC):
    """Every tree is built as DuckDB's SQL. A dialect writes it so that it means the same.

    Attributes:
        name: As users and sqlglot know it.
        runs_in: The engine, in a script's heading.
        error_function: The function that makes a query fail with a message.
        checks_sources: Whether its scripts hold a checksum of each source.
        branches_on_types: Whether a query can treat a column by the type that it turns out to have.
    """

    name: str
    runs_in: str
    error_function: str
    checks_sources = False
    branches_on_types = False

    @abstractmethod
    def write(self, script: Script, *, relative_to: Path | None = None) -> str:
        """The script as text, with files' paths that are absolute or start in `relative_to`."""

    def check(self, tree: exp.Expr) -> None:  # noqa: B027
        """Refuse SQL of a user's that this engine might answer differently from DuckDB."""

    def _laid_out(self, script: Script, setup: Iterable[exp.Expr] = ()) -> str:
        """The text of a script whose trees are in this dialect, and whose steps read its tables.

        The steps' trees are used up.
        """
        runs_in = RUNS_IN.format(engine=self.runs_in)
        blocks = [_comment(runs_in if line == RUNS_IN else line for line in script.heading)]
        blocks += dict.fromkeys(f"{self._pretty(statement)};" for statement in setup)
        if script.steps:
            blocks.append("WITH\n" + ",\n\n".join(map(self._step, script.steps)))
        blocks.append(_commented(script.final_comments, f"{self._pretty(script.final)};"))
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _step(self, step: Step) -> str:
        name = exp.TableAlias(this=syntax.identifier(step.name))
        cte = exp.CTE(this=step.query, alias=name, materialized=step.materialised)
        return _commented(step.comments, self._pretty(cte, copy=False))

    def _pretty(self, node: exp.Expr, *, copy: bool = True) -> str:
        return node.sql(
            self.name, copy=copy, pretty=True, comments=False, max_text_width=_WIDTH - 20
        )


def _commented(comments: Iterable[str], text: str) -> str:
    return "\n".join(filter(None, [_comment(comments), text]))


def _comment(sentences: Iterable[str]) -> str:
    """Comment lines that no name or value can break out of."""
    lines = []
    for sentence in sentences:
        plain = printable(sentence)
        indent = "  " if plain.startswith("- ") else ""
        lines += textwrap.wrap(
            plain, _WIDTH - 3, subsequent_indent=indent, break_on_hyphens=False
        ) or [""]
    text = "".join(f"-- {line}".rstrip() + "\n" for line in lines)
    # Spark carries a comment past a line that ends in a backslash, and fills in `${name}`.
    return text.replace("\\\n", "\\ \n").replace("${", "$ {").removesuffix("\n")
