"""Recognise Spark's objects without importing it, and pass frames between its sessions."""

from __future__ import annotations

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fairsql.errors import EngineError, OptionError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def is_spark_frame(value: object) -> bool:
    return _is_a(value, "DataFrame")


def is_spark_session(value: object) -> bool:
    return _is_a(value, "SparkSession")


def _is_a(value: object, name: str) -> bool:
    return "pyspark" in sys.modules and any(
        kind.__name__ == name and kind.__module__.startswith("pyspark.sql")
        for kind in type(value).__mro__
    )


def active_session() -> SparkSession:
    """The user's running session. Starting one is left to them, as its settings are theirs."""
    try:
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise OptionError("This needs Spark. Run: pip install 'fairsql[spark]'") from error
    if (
        session := SparkSession.getActiveSession() or SparkSession._instantiatedSession
    ) is not None:
        return session
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=f"{home}{os.sep}bin" if home else None):
        raise OptionError(
            "Spark needs Java 17 or later, and none was found. Install it, as in "
            "`apt install openjdk-17-jre-headless`, or point JAVA_HOME at it."
        )
    raise OptionError("No Spark session is running. Call SparkSession.builder.getOrCreate() first.")


def check_usable(session: SparkSession) -> None:
    if ".connect." in type(session).__module__:
        raise OptionError(
            "Spark Connect is not supported. Run the job on the cluster's driver, as with "
            "spark-submit, or pass frame.toArrow() for tables that fit on this machine."
        )
    if is_stopped(session):
        raise OptionError("The Spark session has stopped. Start one, and run the job again.")


def is_stopped(session: SparkSession) -> bool:
    return session.sparkContext._jsc is None


def moved(frame: DataFrame, session: SparkSession) -> DataFrame:
    """The same lazy rows in another session of the same application."""
    from pyspark.sql import functions

    name = f"fairsql_{uuid.uuid4().hex}"
    # Dropping a view uncaches every equal plan, so this one is made unlike the user's own.
    frame.where(functions.lit(name).isNotNull()).createGlobalTempView(name)
    try:
        return session.table(f"{session.conf.get('spark.sql.globalTempDatabase')}.{name}")
    finally:
        frame.sparkSession.catalog.dropGlobalTempView(name)


@contextmanager
def translated_errors(sql: str = "") -> Iterator[None]:
    from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        java = getattr(error, "java_exception", None)
        while java is not None and java.getCause() is not None:
            java = java.getCause()
        cause = str(error) if java is None else java.toString()
        raise EngineError(f"Spark: {cause.strip().splitlines()[0][:1000]}", sql) from error
