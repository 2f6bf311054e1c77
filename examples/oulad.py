"""A table for predicting dropout by day 60 from OULAD: python examples/oulad.py FOLDER OUT

FOLDER holds the Open University Learning Analytics Dataset (Kuzilek, Hlosta and Zdrahal).
"""

import sys
from pathlib import Path

import fairsql

EARLY = "FILTER (WHERE date_submitted < 60)"


def job(folder: Path):
    return fairsql.wrangle(
        folder,
        target={
            "code_module": None,
            "highest_education": None,
            "imd_band": None,
            "studied_credits": None,
            "date_registration": None,
            "early_score": f"avg(score) {EARLY}",
            "early_submissions": f"count(score) {EARLY}",
            "withdrew": "final_result = 'Withdrawn'",
        },
        sensitive="gender",  # Not in the target, so it is measured but not output.
        label="withdrew",
        shares="equal",
    )


if __name__ == "__main__":
    result = job(Path(sys.argv[1]))
    print(result)
    result.save(sys.argv[2])
