"""Both engines tilt, cap and weigh the same rows."""

import pyarrow as pa
import pytest

import fairsql
from tests.support.people import JOB, applicants
from tests.support.replay import bag

pytestmark = pytest.mark.spark


@pytest.mark.parametrize("balance", ["rows", "weights"])
def test_a_goal_about_a_model_gives_the_same_rows(spark, balance):
    people = pa.Table.from_pandas(applicants(3_000))
    goals = {"max_selection_gap": 0.08, "shares": "equal", "balance": balance, **JOB}
    expected, result = (
        fairsql.wrangle({"people": each}, people.column_names, **goals)
        for each in (people, spark.createDataFrame(people).repartition(3))
    )
    assert expected.plan.tilt is not None
    assert result.plan.interventions == expected.plan.interventions
    assert result.to_dict()["model_check"] == expected.to_dict()["model_check"]
    assert bag(result) == bag(expected)

    spark.createDataFrame(people).createOrReplaceTempView("people")
    try:
        assert bag(spark.sql(expected.to_sql(dialect="spark")).toArrow()) == bag(expected)
    finally:
        spark.catalog.dropTempView("people")
