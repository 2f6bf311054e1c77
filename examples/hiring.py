"""Generate a few small, made-up tables about job applicants: python examples/hiring.py FOLDER"""

import csv
import random
import sys
from pathlib import Path

REGIONS = {11: "North", 12: "East", 13: "South", 14: "West"}


def write(path: Path, header: list[str], rows: list[list[object]], delimiter: str = ",") -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows([header, *rows])


def generate(folder: Path) -> None:
    """Two hiring rounds that spell things differently, a test that some missed, and a lookup.

    Career breaks leave women with less experience, which counts toward being hired.
    """
    chance = random.Random(0).random
    applicants, tests = [], []
    for number in range(1, 20_001):
        woman = chance() < 0.36
        married = chance() < 0.55
        role = ("Wife" if woman else "Husband") if married else ("Single", "Child")[chance() < 0.3]
        schooling = int(chance() * 3)
        score = int(35 + 10 * schooling + 45 * chance())
        experience = int(16 * chance()) + (0 if woman else 3)
        hired = "yes" if score + 2 * experience + 30 * chance() > 108 else "no"
        education = ("School", "College", "University")[schooling]
        sex, region = "Female" if woman else "Male", 11 + int(chance() * 4)
        applicants.append([number, sex, experience, education, role, region, hired])
        if chance() < 0.9:
            tests.append([number, score])

    folder.mkdir(parents=True, exist_ok=True)
    features = ["experience", "education", "household_role", "region_id"]
    header = ["applicant_id", "sex", *features, "hired"]
    write(folder / "spring.csv", header, applicants[:12_000])
    autumn = [[number, sex[0], *rest] for number, sex, *rest in applicants[12_000:]]
    write(folder / "autumn.csv", ["applicant_id", "gender", *header[2:]], autumn, delimiter=";")
    write(folder / "tests.csv", ["applicant_id", "test_score"], tests)
    write(folder / "regions.csv", ["region_id", "region"], [list(row) for row in REGIONS.items()])


if __name__ == "__main__":
    generate(Path(sys.argv[1]))
