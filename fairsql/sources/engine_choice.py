"""Which engine the sources call for. Spark's modules are imported only for Spark's objects."""

from collections.abc import Iterable

from fairsql.engines.spark_sessions import is_spark_frame, is_spark_session
from fairsql.errors import OptionError
from fairsql.options.source import Source


def is_spark(source: object) -> bool:
    place = source.path if isinstance(source, Source) else source
    return is_spark_frame(place) or is_spark_session(place)


def on_spark(sources: Iterable[object]) -> bool:
    """Whether the sources are all Spark's. Some of each kind are refused."""
    kinds = set(map(is_spark, sources))
    if len(kinds) > 1:
        raise OptionError(
            "The sources mix Spark tables with files, frames or databases, and a job runs on one "
            "engine. Read the others with spark.read or spark.createDataFrame, or pass "
            "frame.toArrow() for Spark tables that fit on this machine."
        )
    return kinds == {True}
