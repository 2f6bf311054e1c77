"""Three made-up sets of tables, each with the SQL that a person would write to integrate them."""

from dataclasses import dataclass, field
from pathlib import Path

import duckdb


@dataclass(frozen=True)
class Business:
    """Every target has `sex` and `outcome`.

    Attributes:
        people: How many there are at the smaller size.
        tables: The query that makes each table, of `$people` people.
        query: The training table. An inner join at `{join}` would lose more women than men.
        options: What `integrate` and `wrangle` need besides the target.
    """

    name: str
    kind: str
    people: int
    tables: dict[str, str]
    target: dict[str, str | None]
    query: str
    options: dict[str, object] = field(default_factory=dict)

    def sql(self, join: str = "LEFT JOIN") -> str:
        return self.query.format(join=join)

    def write(self, people: int, folder: Path) -> None:
        """`tables/`, and the training table twice: in four `sites/`, and `scored/` by a model."""
        for part in ("tables", "sites", "scored"):
            (folder / part).mkdir(parents=True)
        with duckdb.connect() as connection:

            def save(query: str, name: str) -> None:
                connection.execute(f"COPY ({query}) TO '{folder / name}.{self.kind}'")

            connection.execute(_MACROS)
            for name, query in self.tables.items():
                connection.execute(f"CREATE TABLE {name} AS {query}", {"people": people})
                save(f"FROM {name}", f"tables/{name}")
            connection.execute(f"CREATE TABLE whole AS {self.sql()}")
            for site in range(4):
                save(f"FROM whole WHERE rowid % 4 = {site}", f"sites/site_{site}")
            score = "round(0.3 * outcome + 0.7 * chance(rowid, 'score'), 4) AS score"
            save(f"SELECT *, {score} FROM whole", "scored/scored")


_MACROS = """
CREATE MACRO chance(i, salt) AS (hash(i || salt) % 1000003) / 1000003;
CREATE MACRO pick(i, salt, n) AS floor(chance(i, salt) * n)::INT;
CREATE MACRO woman(i) AS (chance(i, 'sex') < 0.4)::INT;
CREATE MACRO sex(i) AS if(woman(i) = 1, 'female', 'male');
CREATE MACRO outcome(i) AS (chance(i, 'skill') + chance(i, 'luck') / 2 - woman(i) / 8 > 0.8)::INT;
CREATE MACRO is_seen(i) AS chance(i, 'seen') > 0.05 + 0.3 * woman(i);
"""
_PEOPLE = "range(1, $people + 1) AS people(i)"

LENDER = Business(
    name="lender",
    kind="csv",
    people=40_000,
    tables={
        "branches": """SELECT i AS branch_id, 'Region ' || i % 12 AS region,
            pick(i, 'staff', 40) AS staff FROM range(1, $people // 200 + 1) AS branches(i)""",
        "borrowers": f"""SELECT i AS borrower_id,
            1 + pick(i, 'branch', $people // 200) AS branch_id, sex(i) AS sex,
            18 + pick(i, 'age', 60) AS age,
            round(20000 + 60000 * chance(i, 'skill') - 6000 * woman(i), 2) AS income,
            if(chance(i, 'titled') < 0.5, ['Mr', 'Ms'][1 + woman(i)],
                ['Dr', 'Prof', 'None given'][1 + pick(i, 'title', 3)]) AS title,
            DATE '2025-07-01' + pick(i, 'decided', 365) AS decided_on, outcome(i) AS outcome
            FROM {_PEOPLE}""",
        "payments": """SELECT n + 1 AS payment_id, 1 + pick(n, 'payer', $people) AS borrower_id,
            DATE '2025-01-01' + pick(n, 'day', 540) AS paid_on,
            round(500 * chance(n, 'amount'), 2) AS amount,
            ['card', 'cash', 'transfer'][1 + pick(n, 'way', 3)] AS channel
            FROM range(8 * $people) AS payments(n) WHERE is_seen(borrower_id)""",
    },
    target={
        **dict.fromkeys(["sex", "age", "income", "title", "region", "staff", "outcome"]),
        "payments_made": "count(amount)",
        "paid": "sum(amount)",
        "mean_cash": "avg(amount) FILTER (WHERE channel = 'cash')",
    },
    options={"as_of": "decided_on", "event_time": {"payments": "paid_on"}},
    query="""SELECT sex, age, income, title, region, staff, outcome,
            coalesce(made, 0) AS payments_made, paid, mean_cash
        FROM borrowers LEFT JOIN branches USING (branch_id) {join} (
            SELECT borrower_id, count(amount) AS made, sum(amount) AS paid,
                avg(amount) FILTER (WHERE channel = 'cash') AS mean_cash
            FROM payments JOIN borrowers USING (borrower_id) WHERE paid_on < decided_on GROUP BY 1
        ) USING (borrower_id)""",
)

_MODULES = ("diet", "sleep", "work", "clinic")
_ANSWERS = {module: [f"{module}_q{number}" for number in range(15)] for module in _MODULES}
_ALL_ANSWERS = [name for names in _ANSWERS.values() for name in names]


def _module(name: str) -> str:
    """Codes and measurements by turns, a tenth of them missing. Only some attend the clinic."""
    forms = ("1 + pick(i, '{}', 5)", "round(100 * chance(i, '{}'), 1)")
    answers = ", ".join(
        f"if(chance(i, 'no {answer}') < 0.1, NULL, {forms[place % 2].format(answer)}) AS {answer}"
        for place, answer in enumerate(_ANSWERS[name])
    )
    asked = "is_seen(i)" if name == "clinic" else f"chance(i, '{name}') < 0.97"
    return f"SELECT 700000 + i AS respondent, {answers} FROM {_PEOPLE} WHERE {asked}"


SURVEY = Business(
    name="survey",
    kind="parquet",
    people=20_000,
    tables={
        "interview": f"""SELECT 700000 + i AS respondent, sex(i) AS sex,
            round(160 + 30 * chance(i, 'height') - 14 * woman(i), 1) AS height,
            pick(i, 'skill', 20) AS grade, outcome(i) AS outcome FROM {_PEOPLE}""",
        **{module: _module(module) for module in _MODULES},
    },
    target=dict.fromkeys(["sex", "height", "grade", "outcome", *_ALL_ANSWERS]),
    query=f"SELECT sex, height, grade, outcome, {', '.join(_ALL_ANSWERS)} FROM interview "
    + " ".join(f"{{join}} {module} USING (respondent)" for module in _MODULES),
)

_MONTHS = [f"applications_{month:02}" for month in range(1, 13)]
_APPLICATIONS = f"({' UNION ALL '.join(f'FROM {month}' for month in _MONTHS)})"
_APPLICANT = ["sex", "employer", "city", "test_score", "applied_at", "outcome", "rating"]

RECRUITER = Business(
    name="recruiter",
    kind="csv",
    people=60_000,
    tables={
        **{
            name: f"""SELECT md5(i::TEXT) AS application_ref,
                'person' || i || '@example.org' AS email, sex(i) AS sex,
                'Firm ' || pick(i, 'firm', $people // 3) AS employer,
                'Town ' || pick(i, 'town', 300) AS city, pick(i, 'skill', 100) AS test_score,
                DATE '2026-{month + 1:02}-01' + to_seconds(pick(i, 'at', 2400000)) AS applied_at,
                repeat(sha256(i::TEXT) || ' ', 2) AS cover_note, outcome(i) AS outcome
                FROM {_PEOPLE} WHERE i % 12 = {month}"""
            for month, name in enumerate(_MONTHS)
        },
        "interviews": f"""SELECT md5(i::TEXT) AS application_ref, 1 + pick(i, 'rating', 5) AS rating
            FROM {_PEOPLE} WHERE is_seen(i)""",
    },
    target=dict.fromkeys(_APPLICANT),
    query=f"""SELECT {", ".join(_APPLICANT)}
        FROM {_APPLICATIONS} {{join}} interviews USING (application_ref)""",
)

BUSINESSES = {each.name: each for each in (LENDER, SURVEY, RECRUITER)}
