"""A fitted plan, and what it returns for new rows."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fairsql.core.names import resolve_name
from fairsql.core.text import counted, in_words, printable
from fairsql.errors import OptionError
from fairsql.fitted.apply.applying import run_plan
from fairsql.fitted.apply.batch import batch_of
from fairsql.fitted.apply.batch_sql import general_script
from fairsql.fitted.apply.batch_summary import batch_script, batch_summary
from fairsql.fitted.apply.new_sources import load_batch
from fairsql.fitted.apply.quick_rows import QuickRows
from fairsql.fitted.plan_file import parse_plan, plan_text
from fairsql.fitted.saved_plan import SavedPlan
from fairsql.fitted.vetting import vet
from fairsql.options.job_file import Job, expanded
from fairsql.options.verb_options import TransformOptions
from fairsql.report.transform_text import transform_text
from fairsql.results.dataset import Dataset
from fairsql.results.deferred import Deferred
from fairsql.results.files import PLAN, TRANSFORM_SCRIPT, Writer, text_writer
from fairsql.results.rerun import SavedJob
from fairsql.results.rows import with_durations
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.dialects.known import dialect_named

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class FittedPlan:
    """Prepares new rows as the training table was. It needs none of the training data."""

    saved: SavedPlan

    @property
    def attributes(self) -> list[str]:
        """The output's columns, where the new sources have them all."""
        return [each.name for each in self.saved.attributes if not each.hidden]

    def transform(
        self,
        sources: object,
        *,
        memory_limit: str | None = None,
        threads: int | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
    ) -> Transformed:
        """Every entity of the sources, with the plan's joins, spellings, types, merges and bins.

        The arguments are those of `integrate`.

        Raises:
            SourceError: A table or column is missing, or a value does not fit its type.
            JoinError: A key now repeats, so that an entity would.
        """
        limits = {"memory_limit": memory_limit, "threads": threads, "temp_dir": temp_dir}
        options = TransformOptions.parse(limits, sources=sources, plan=self)
        catalog, left_out = load_batch(self.saved, sources, options.resources)
        try:
            return self.apply(catalog, Job.of(options), left_out)
        except BaseException:
            catalog.engine.close()
            raise

    def apply(
        self, catalog: Catalog, job: Job | None = None, left_out: Collection[str] = ()
    ) -> Transformed:
        """`transform`, for tables that are already loaded under the plan's names."""
        engine = catalog.engine
        with engine.scope():
            run = run_plan(self.saved, catalog)
        return Transformed(
            job=job or Job("transform", {"sources": {}, "plan": self}),
            summary=Deferred(engine, batch_summary, catalog, run, left_out),
            catalog=catalog,
            needed={t: {c.name for c in own.values()} for t, own in run.sql.batch.columns.items()},
            rows=syntax.select((syntax.column(a.name) for a in run.sql.attributes), run.table),
            script=Deferred(engine, batch_script, catalog, run),
            fitted_plan=self,
        )

    def prepare(self, sources: object) -> pa.Table:
        """The rows of `transform` alone, with the least delay for a few rows in memory."""
        rows = self._quick.rows(sources)
        return self.transform(sources).to_arrow() if rows is None else with_durations(rows)

    @cached_property
    def _quick(self) -> QuickRows:
        return QuickRows(self.saved)

    def to_sql(
        self, dialect: Literal["duckdb", "spark"] = "duckdb", *, without: Collection[str] = ()
    ) -> str:
        """The text of `transform.sql`, which reads tables or views that have the sources' names.

        Args:
            without: Attributes that new rows may lack, to leave out with what only they need.
        """
        optional = [each.name for each in self.saved.attributes if each.needs]
        place = "those that new rows may lack"
        names = [without] if isinstance(without, str) else without
        absent = [resolve_name(name, optional, "attribute", place) for name in names]
        writer = dialect_named(dialect)
        return writer.write(general_script(self.saved, writer, absent))

    def to_json(self) -> str:
        """The text of `plan.json`."""
        return plan_text(self.saved)

    def __reduce__(self) -> tuple[object, ...]:
        """As its file, which every later release can open."""
        return _from_text, (self.to_json(),)

    def __repr__(self) -> str:
        tables = in_words(printable(table.name) for table in self.saved.tables)
        return f"A fitted plan for {counted(len(self.attributes), 'attribute')}, from {tables}."


def plan_files(plan: FittedPlan, dialect: str) -> dict[str, Writer]:
    writer = dialect_named(dialect)
    script = writer.write(general_script(plan.saved, writer))
    return {PLAN: text_writer(plan.to_json()), TRANSFORM_SCRIPT: text_writer(script)}


def _from_text(text: str | bytes) -> FittedPlan:
    saved = parse_plan(text)
    vet(saved)
    return FittedPlan(saved)


def plan_file(path: str | os.PathLike[str]) -> Path:
    place = expanded(path)
    return place / PLAN if place.is_dir() else place


def load_plan(path: str | os.PathLike[str]) -> FittedPlan:
    """The plan that a result of `integrate` or `wrangle` saved, from its folder or `plan.json`."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise OptionError(f"A plan is named by its folder or its {PLAN}, not by {path!r:.60}.")
    file = plan_file(path)
    try:
        return _from_text(file.read_bytes())
    except OSError as error:
        raise OptionError(
            f"Cannot open the plan {file}: {error.strerror}. Name the folder in which a result of "
            "integrate or wrangle was saved. If it has no plan, run its job.toml again."
        ) from error
    except OptionError as error:
        raise OptionError(f"Cannot open the plan {file}: {error}") from error


@dataclass(frozen=True, eq=False, repr=False)
class Transformed(Dataset):
    fitted_plan: FittedPlan

    def _text(self) -> str:
        return transform_text(self._summary())

    def to_sql(
        self,
        dialect: Literal["duckdb", "spark"] | None = None,
        *,
        relative_to: str | os.PathLike[str] | None = None,
    ) -> str:
        if dialect != "spark" or self.catalog.on_cluster:
            return super().to_sql(dialect, relative_to=relative_to)
        # The engines raise errors and read dates in different words.
        absent = batch_of(self.fitted_plan.saved, self.catalog.tables).absent
        return self.fitted_plan.to_sql(dialect, without=absent)

    def _shown_sql(self) -> str:
        """None of it, since a merge may name a value that few people have."""
        return ""

    def _saved_job(self, folder: Path) -> SavedJob:
        """The job reads the plan's copy. The training result must not be saved over."""
        saved, given = super()._saved_job(folder), self.job.options["plan"]
        job = replace(saved.job, options={**saved.job.options, "plan": folder / PLAN})
        is_own_copy = self.job.file is not None and self.job.file.parent == folder
        reads = [] if isinstance(given, FittedPlan) or is_own_copy else [plan_file(given)]
        return saved._replace(job=job, reads=[*saved.reads, *reads])

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        return {**super()._files(folder), **plan_files(self.fitted_plan, self.engine.dialect.name)}
