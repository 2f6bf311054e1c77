"""Employees who refer to their managers, with a file of reviews and one of pay for each year."""

from random import Random

from tests.support.databases import Database
from tests.support.jobs.exports.drawing import day, job, table, word


def personnel(seed: int = 0) -> Database:
    draw = Random(seed)
    pick, number, staff = draw.choice, draw.randint, range(1001, 1181)
    employees = [
        (n, word(draw), pick("FM"), day(draw, 2005, 2020), number(1, 8), number(1, 4), boss)
        for n in staff
        for boss in [number(1001, min(n - 1, 1025)) if n > 1001 else None]
    ]
    departments = [(n, word(draw), number(1, 4), 1001 + 2 * n) for n in range(1, 9)]
    offices = [(n, word(draw), pick(["UK", "IE"])) for n in range(1, 5)]
    courses = [(n, word(draw), number(1, 40)) for n in range(1, 13)]
    taken = sorted({(pick(staff), number(1, 12)) for _ in range(300)})
    leavers = [(n, day(draw, 2023, 2023), pick(["quit", "let go"])) for n in draw.sample(staff, 30)]
    tables = {
        "employees": table(
            "employee_id last_name gender hire_date department_id office_id manager_id", employees
        ),
        "departments": table("department_id name office_id head_id", departments),
        "offices": table("office_id city country", offices),
        "courses": table("course_id name hours", courses),
        "training": table("employee_id course_id passed", [(*t, number(0, 1)) for t in taken]),
        "leavers": table("employee_id left_on reason", leavers),
    }
    for year in (2021, 2022, 2023):
        reviews = [
            (year * 1000 + n, who, number(1001, 1025), number(1, 5))
            for n, who in enumerate(draw.choices(staff, k=220))
        ]
        pay = [(n, year, number(300, 900) * 100) for n in sorted(draw.sample(staff, 165))]
        tables[f"reviews_{year}"] = table("review_id employee_id reviewer_id rating", reviews)
        tables[f"pay_{year}"] = table("employee_id year salary", pay)
    return Database("personnel", tables)


def _years(name: str) -> str:
    return "(" + " UNION ALL ".join(f"FROM {name}_{year}" for year in (2021, 2022, 2023)) + ")"


_MANAGED = "FROM employees e LEFT JOIN employees m ON m.employee_id = e.manager_id"
JOBS = [
    job("managers", "last_name gender manager_last_name manager_gender", {},
        f"SELECT e.last_name, e.gender, m.last_name, m.gender {_MANAGED}"),
    job("departments", "employee_id gender department_name city", {},
        "SELECT employee_id, gender, name, city FROM employees e JOIN departments USING "
        "(department_id) JOIN offices o ON o.office_id = e.office_id"),
    job("heads", "employee_id head_gender", {},
        "SELECT e.employee_id, h.gender FROM employees e JOIN departments USING (department_id) "
        "JOIN employees h ON h.employee_id = head_id"),
    job("the department's city", "employee_id department_city", {},
        "SELECT employee_id, city FROM employees JOIN departments d USING (department_id) JOIN "
        "offices o ON o.office_id = d.office_id"),
    job("reports", "employee_id gender", {"reports": "count(manager_id)"},
        "SELECT employee_id, gender, (SELECT count(*) FROM employees r WHERE r.manager_id = "
        "e.employee_id) FROM employees e"),
    job("attrition", "gender hire_date reason", {},
        "SELECT gender, hire_date, reason FROM employees LEFT JOIN leavers USING (employee_id)",
        sensitive="gender"),
    job("ratings", "employee_id gender", {"mean": "avg(rating)"},
        f"SELECT employee_id, gender, avg(rating) FROM employees LEFT JOIN {_years('reviews')} "
        "USING (employee_id) GROUP BY ALL"),
    job("reviews", "rating gender reviewer_gender", {},
        f"SELECT rating, e.gender, m.gender FROM {_years('reviews')} JOIN employees e USING "
        "(employee_id) JOIN employees m ON m.employee_id = reviewer_id"),
    job("pay by year", "employee_id year salary gender", {},
        f"SELECT employee_id, year, salary, gender FROM {_years('pay')} JOIN employees USING "
        "(employee_id)"),
    job("mean pay", "employee_id gender", {"mean": "avg(salary)"},
        f"SELECT employee_id, gender, avg(salary) FROM employees LEFT JOIN {_years('pay')} USING "
        "(employee_id) GROUP BY ALL"),
    job("a rise", "last_name gender", {"rise": "pay_2023.salary - pay_2022.salary"},
        "SELECT last_name, gender, b.salary - a.salary FROM employees LEFT JOIN pay_2022 a USING "
        "(employee_id) LEFT JOIN pay_2023 b USING (employee_id)", sensitive="gender"),
    job("hours", "employee_id gender", {"trained": "sum(hours)"},
        "SELECT employee_id, gender, sum(hours) FROM employees LEFT JOIN training USING "
        "(employee_id) LEFT JOIN courses USING (course_id) GROUP BY ALL"),
    job("head counts", "department_name", {"staff": "count(employee_id)"},
        "SELECT name, count(*) FROM departments JOIN employees USING (department_id) GROUP BY ALL"),
    job("passes", "passed course_name gender", {},
        "SELECT passed, name, gender FROM training JOIN courses USING (course_id) JOIN employees "
        "USING (employee_id)"),
]  # fmt: skip
