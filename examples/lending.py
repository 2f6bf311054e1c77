"""Write the guide's made-up tables into the current folder: python examples/lending.py"""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

CITIES = ["Ashby", "Brook", "Calder", "Dunmore", "Elm"]
# Its numbers are the same in every release of NumPy, so the guide's output is too.
random = np.random.RandomState(0)


def lender(first_id: int, count: int, year: int, women: float, scored: float = 0.7) -> dict:
    """Women have fewer years in work, which counts toward approval, and fewer have a score."""
    ids = np.arange(first_id, first_id + count)
    woman, married = random.rand(count) < women, random.rand(count) < 0.6
    years_employed = random.randint(0, 16, count) + np.where(woman, 0, 3)
    income = random.randint(20, 91, count)
    score = random.randint(500, 801, count)
    merit = 3 * years_employed + income / 2 + score / 5 + random.normal(0, 10, count)
    applied_on = np.datetime64(f"{year}-01-01") + random.randint(0, 365, count)
    payer = np.repeat(np.arange(count), random.poisson(3, count))
    return {
        "applicants": pa.table(
            {
                "applicant_id": ids,
                "sex": np.where(woman, "Female", "Male"),
                "role": np.where(married, np.where(woman, "Wife", "Husband"), "Single"),
                "income": 1000 * income,
                "years_employed": years_employed,
                "home_city_id": random.randint(101, 106, count),
                "work_city_id": random.randint(101, 106, count),
                "applied_on": applied_on,
                "approved": np.where(merit > 190, "yes", "no"),
            }
        ),
        "scores": pa.table({"applicant_id": ids, "credit_score": score}).filter(
            random.rand(count) < np.where(woman, scored, scored + 0.25)
        ),
        "payments": pa.table(
            {
                "applicant_id": ids[payer],
                "paid_on": applied_on[payer] + random.randint(-300, 150, len(payer)),
                "amount": 10 * random.randint(1, 50, len(payer)),
                "days_late": random.poisson(0.4, len(payer)) * 10,
            }
        ),
        "cities": pa.table({"city_id": range(101, 106), "city": CITIES}),
    }


def write(folder: str, tables: dict) -> None:
    Path(folder).mkdir(exist_ok=True)
    for name, table in tables.items():
        csv.write_csv(table, f"{folder}/{name}.csv")


if __name__ == "__main__":
    write("this_year", lender(100_001, 20_000, 2025, women=0.35))

    # Next year nobody has a decision yet, fewer have a score, and the form has a new answer.
    new = lender(200_001, 2000, 2026, women=0.35, scored=0.45)
    role = np.where(random.rand(2000) < 0.05, "Partner", new["applicants"]["role"])
    applicants = new["applicants"].drop_columns(["sex", "role", "approved"])
    write("next_year", new | {"applicants": applicants.append_column("role", pa.array(role))})

    agency = lender(300_001, 9000, 2025, women=0.7)["applicants"]
    panel = lender(400_001, 9000, 2025, women=0.4)["applicants"]
    write("offers", {"agency": agency, "panel": panel})
