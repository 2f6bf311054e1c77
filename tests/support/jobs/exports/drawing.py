"""What the made-up exports are drawn with."""

from datetime import date, timedelta

import pyarrow as pa

from tests.support.jobs.known_jobs import KnownJob


def table(columns: str, rows) -> pa.Table:
    return pa.table(list(map(list, zip(*rows, strict=True))), names=columns.split())


def day(draw, first_year: int, last_year: int) -> date:
    return date(first_year, 1, 1) + timedelta(draw.randrange(365 * (last_year - first_year + 1)))


def word(draw) -> str:
    return "".join(draw.choice("bdklmnrstv") + draw.choice("aeiou") for _ in range(3)).title()


def job(name: str, plain: str, computed: dict, *references: str, **options) -> KnownJob:
    return KnownJob(name, dict.fromkeys(plain.split()) | computed, references, options=options)
