"""Write the examples' audit scripts into sql/ again: python -m examples.scripts DATA_FOLDER"""

import argparse
import tempfile
from pathlib import Path

import fairsql
from examples import heart, hiring, nhanes, oulad

SQL = Path(__file__).resolve().parents[1] / "sql"
REAL_JOBS = {"heart": heart.job, "nhanes": nhanes.job, "oulad": oulad.job}


def hiring_job(folder: Path):
    """The job that examples/run gives on the command line."""
    hiring.generate(folder)
    target = ["experience", "education", "household_role", "region", "test_score", "sex", "hired"]
    return fairsql.wrangle(
        folder, target, sensitive="sex", label="hired", max_selection_gap=0.05, holdout=0.25
    )


def write(name: str, job, folder: Path) -> None:
    (SQL / f"{name}.sql").write_text(job(folder).to_sql(relative_to=folder), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data, as in FAIRSQL_DATA")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as tables:
        write("hiring", hiring_job, Path(tables))
    for name, job in REAL_JOBS.items():
        write(name, job, data / name)
