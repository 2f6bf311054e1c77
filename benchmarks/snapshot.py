"""Write what fairsql makes of every real data set, to show that a change alters none of it.

python -m benchmarks.snapshot before   # on the old code
python -m benchmarks.snapshot after    # on the new
diff -r before after
"""

import argparse
import hashlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import fairsql
from examples.scripts import REAL_JOBS
from tests.support.data import ADULT_COLUMNS, adult, data_folder, heart_sources
from tests.support.scenarios import SPOUSE, partition

BLOOD_TESTS = """
    SELECT * FROM DEMO_I JOIN BMX_I USING (SEQN) JOIN GHB_I USING (SEQN) WHERE BMXBMI > 20
"""


def jobs(data: Path) -> Iterator[tuple[str, Callable]]:
    for name, job in REAL_JOBS.items():
        yield name, partial(job, data / name)
    for database in sorted(data.glob("joins/*/tables")):
        yield f"joins-{database.parent.name}", partial(fairsql.profile, database)
    for source in sorted(data.glob("matching*/*/source.csv")):
        job = partial(fairsql.match, source, source.with_name("target.csv"))
        yield f"matches-{source.parent.name}", job
    for truth in sorted(data.glob("mapping/*/truth.csv")):
        target = truth.read_text(encoding="utf-8").splitlines()[0].split(",")
        job = partial(fairsql.integrate, truth.with_name("sources"), target)
        yield f"mapping-{truth.parent.name}", job

    tables = partition(adult(), 6, seed=1, copies=SPOUSE)
    census = partial(fairsql.wrangle, tables, ADULT_COLUMNS, label="income")
    yield "adult-equal", partial(census, sensitive="sex", shares="equal", model_check=True)
    yield "adult-intersections", partial(census, sensitive=["sex", "race"])
    published = {"method": "published", "shares": {"Female": 0.5}, "max_plans": 5}
    yield "adult-published", partial(census, sensitive="sex", **published)
    yield "adult-audit", partial(fairsql.audit, adult(), sensitive="sex", label="income")
    query = {"query": BLOOD_TESTS, "weight": "WTINT2YR"}
    yield "nhanes-audit", partial(fairsql.audit, data / "nhanes", sensitive="RIDRETH3", **query)
    hospitals = partial(fairsql.integrate, heart_sources(), ["age", "sex", "cp", "chol"])
    yield "heart-integrate", partial(hospitals, sensitive="cp")


def describe(job: Callable) -> str:
    try:
        result = job()
    except fairsql.FairSQLError as error:
        return f"{type(error).__name__}: {error}"
    parts = [str(result), result.to_json()]
    if hasattr(result, "to_arrow"):
        rows = repr(result.to_arrow().to_pydict()).encode()
        parts += [getattr(result, "sql", ""), f"Rows: {hashlib.sha256(rows).hexdigest()}"]
    return "\n".join([*parts, result.to_html()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    os.environ.setdefault("SOURCE_DATE_EPOCH", "0")  # A report gives the day of its run.
    folder.mkdir(parents=True, exist_ok=True)
    for name, job in jobs(data_folder()):
        (folder / f"{name}.txt").write_text(describe(job), encoding="utf-8")


if __name__ == "__main__":
    main()
