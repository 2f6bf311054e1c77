"""A table for predicting diabetes from NHANES 2015-2016: python examples/nhanes.py FOLDER OUT

FOLDER holds DEMO_I, BMX_I, BPX_I, TCHOL_I and GHB_I (CDC/NCHS) as CSV files.
"""

import sys
from pathlib import Path

import fairsql


def job(folder: Path):
    return fairsql.wrangle(
        folder,
        target={
            "sex": fairsql.Attribute("RIAGENDR", values={1: "male", 2: "female"}),
            "age": "RIDAGEYR",
            "height": "BMXHT",
            "bmi": "BMXBMI",
            "waist": "BMXWAIST",
            "systolic": "BPXSY1",
            "cholesterol": "LBXTC",
            "diabetic": "LBXGH >= 6.5",
        },
        sensitive="sex",
        label="diabetic",
    )


if __name__ == "__main__":
    result = job(Path(sys.argv[1]))
    print(result)
    result.save(sys.argv[2])
