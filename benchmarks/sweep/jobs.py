"""Each verb and feature as a job, beside the plain SQL that does the least that the job must."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.sweep.businesses import Business


@dataclass(frozen=True)
class Job:
    """`plain` is SQL over a view of each source. Its last statement gives the job's rows."""

    verb: str
    sources: Path
    options: dict[str, object]
    plain: list[str]


def jobs(business: Business, people: int, folder: Path) -> dict[str, Job]:
    tables = folder / "tables"
    target = {"target": business.target, **business.options}
    roles = {"sensitive": "sex", "label": "outcome"}
    equal = {**target, **roles, "shares": "equal", "model_check": False}
    goal = {**target, **roles, "max_selection_gap": 0.05}
    figures = "count(DISTINCT COLUMNS(*)), min(COLUMNS(*)), max(COLUMNS(*))"
    loaded = [f"CREATE TABLE all_{name} AS FROM {name}" for name in business.tables]
    profiled = [f"SELECT {figures} FROM all_{name}" for name in business.tables]
    sampled = [f"FROM all_{name} USING SAMPLE 1000" for name in business.tables]
    balanced = [*_counted(business, business.sql()), _some_of_each_sex("made", people // 3)]
    sites = " UNION ALL ".join(f"FROM site_{site}" for site in range(4))
    return {
        "profile": Job("profile", tables, {}, loaded + profiled),
        "match": Job("match", tables, {"target": _plain_attributes(business)}, loaded + sampled),
        "integrate": Job("integrate", tables, target, [business.sql()]),
        "wrangle": Job("wrangle", tables, equal, balanced),
        "holdout": Job("wrangle", tables, {**equal, "holdout": 0.25}, balanced),
        "model goal": Job("wrangle", tables, goal, balanced),
        "transform": Job("transform", tables, {"plan": str(folder / "wrangle")}, [business.sql()]),
        "audit, repair": Job(
            "audit",
            tables,
            {**roles, "query": business.sql("JOIN")},
            [
                *_counted(business, business.sql("JOIN")),
                f"SELECT sex, count(*) FROM ({business.sql()}) GROUP BY sex",
            ],
        ),
        "audit, scores": Job(
            "audit",
            folder / "scored",
            {**roles, "prediction": "score", "threshold": 0.5},
            [
                *_counted(business, "FROM scored"),
                "SELECT sex, outcome, score >= 0.5, count(*) FROM made GROUP BY ALL",
            ],
        ),
        "tailor": Job(
            "tailor",
            folder / "sites",
            {"by": "sex", "size": people // 5, "shares": "equal"},
            [_some_of_each_sex(f"({sites})", people // 10)],
        ),
    }


def _plain_attributes(business: Business) -> list[str]:
    return [name for name, expression in business.target.items() if expression is None]


def _counted(business: Business, query: str) -> list[str]:
    """Make the table, and count each column's values by sex, as finding a proxy takes."""
    return [
        f"CREATE TABLE made AS {query}",
        *(f"SELECT sex, {name}, count(*) FROM made GROUP BY ALL" for name in business.target),
    ]


def _some_of_each_sex(table: str, rows: int) -> str:
    return (
        f"FROM (SELECT *, random() AS draw FROM {table}) "
        f"QUALIFY row_number() OVER (PARTITION BY sex ORDER BY draw) <= {rows}"
    )
