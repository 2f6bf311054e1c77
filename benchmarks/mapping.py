"""Whole-row accuracy of `integrate` on the two scenarios of Mazilu's Dynamap experiments."""

import fairsql
from tests.support.known_rows import realestate, schools


def main() -> None:
    print("| Scenario | Hints | Rows | Precision | Recall | F1 |\n|---|---|--:|--:|--:|--:|")
    for scenario in (realestate, schools):
        for hints in (True, False):
            try:
                s = scenario(hints)
                figures = f"{s.rows} | {s.precision:.3f} | {s.recall:.3f} | {s.f1:.3f}"
            except fairsql.FairSQLError as error:
                figures = f"stops: {error} | | |"
            print(f"| {scenario.__name__} | {'given' if hints else 'none'} | {figures} |")


if __name__ == "__main__":
    main()
