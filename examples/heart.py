"""A cohort of 120 women and 120 men at the least cost: python examples/heart.py FOLDER OUT

FOLDER holds the four processed.*.data files of the UCI heart disease data (Janosi, Steinbrunn,
Pfisterer and Detrano). The prices are made up.
"""

import sys
from pathlib import Path

import fairsql

COLUMNS = [
    "age", "sex", "cp", "trestbps", "chol", "fbs", "restecg", "thalach", "exang", "oldpeak",
    "slope", "ca", "thal", "num",
]  # fmt: skip
PRICES = {"cleveland": 3.0, "hungarian": 2.0, "switzerland": 1.0, "va": 0.5}


def job(folder: Path):
    sources = {
        hospital: fairsql.Source(folder / f"processed.{hospital}.data", columns=COLUMNS)
        for hospital in PRICES
    }
    return fairsql.tailor(sources, by="sex", counts={0: 120, 1: 120}, costs=PRICES)


if __name__ == "__main__":
    result = job(Path(sys.argv[1]))
    print(result)
    result.save(sys.argv[2])
