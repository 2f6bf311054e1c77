"""`transform`: a fitted plan applied to new sources, as the command and a job file ask for it."""

import os
from dataclasses import replace

from fairsql.options.job_file import Job
from fairsql.options.verb_options import TransformOptions
from fairsql.results.transformed import FittedPlan, Transformed, load_plan


def transform(
    sources: object,
    plan: FittedPlan | str | os.PathLike[str],
    *,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Transformed:
    """Prepare new rows as a training table was.

    The arguments that are not listed here are those of `integrate`.

    Args:
        plan: A fitted plan, or the folder in which a result of `integrate` or `wrangle` was saved.
    """
    options = TransformOptions.parse(locals())
    fitted = plan if isinstance(plan, FittedPlan) else load_plan(plan)
    result = fitted.transform(
        sources, memory_limit=memory_limit, threads=threads, temp_dir=temp_dir
    )
    return replace(result, job=Job.of(options))
