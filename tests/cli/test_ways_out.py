import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from pyarrow import parquet

import fairsql
from fairsql.cli import main
from fairsql.cli.flags import flag_value
from fairsql.cli.ways_out import ways_out
from fairsql.options.job_file import Job
from fairsql.options.verb_options import EVERY_OPTION


@pytest.mark.parametrize(
    ("target", "columns"),
    [
        ("sex,city", [["Ely", "Rye", "Ely"], ["Rye", "Rye", "Ash"]]),
        ("sex,fee", [[15, 5, None], [10, 20, 5]]),
    ],
)
def test_each_way_out_of_a_stop_can_be_pasted(target, columns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("people.csv").write_text(
        "person_id,sex,home_city_id,work_city_id\n1,F,71,72\n2,M,72,72\n3,F,71,73\n"
    )
    Path("cities.csv").write_text("city_id,city\n71,Ely\n72,Rye\n73,Ash\n")
    Path("visits.csv").write_text("person_id,fee\n1,10\n1,20\n2,5\n")
    job = ["integrate", "people.csv", "cities.csv", "visits.csv", "--sensitive=sex", "--out=out"]
    stopped = CliRunner().invoke(main, [*job, "--target", target])
    assert stopped.exit_code == 2

    found = []
    for line in stopped.stderr.splitlines()[2:]:
        kept = [] if "--target" in line else ["--target", target]
        assert CliRunner().invoke(main, [*job, *kept, *shlex.split(line)]).exit_code == 0
        found.append(parquet.read_table("out/data.parquet").column(1).to_pylist())
    assert found == columns


def test_a_way_out_keeps_the_hints_that_were_given():
    given, offered = ["a", "it's", "b", "id"], ["c", ["x", "y"], "b", ["x", "y"], "same"]
    job = Job("integrate", {"target": ["age"], "joins": [given]})
    _, line = ways_out(job, [{"joins": [offered], "infer_joins": False, "grain": "a, b"}])
    _, joins, switch, _, grain = shlex.split(line)
    assert flag_value("joins", EVERY_OPTION["joins"], [joins]) == [given, offered]
    assert flag_value("grain", EVERY_OPTION["grain"], [grain]) == ["a, b"]
    assert switch == "--no-infer-joins"


def test_an_example_table_is_not_taken_for_a_list_of_attributes():
    job = Job("integrate", {"target": "wanted.csv"})
    assert ways_out(job, [{"target": {"fee": fairsql.Attribute("avg(fee)")}}]) == []
