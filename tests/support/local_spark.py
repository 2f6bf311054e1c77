"""A Spark session on this machine, and what its jobs send to the driver."""

import os
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession


def loopback_session(master: str = "local[2]", memory: str = "2g") -> SparkSession:
    """A session that listens on 127.0.0.1 alone and serves no pages."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": memory,
        "spark.log.level": "ERROR",
        "spark.sql.warehouse.dir": str(Path(tempfile.gettempdir(), f"spark-{uuid.uuid4().hex}")),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()


@dataclass
class Traffic:
    """`driver_bytes` is the size of every task's result, Spark's own metrics included."""

    jobs: int = 0
    driver_bytes: int = 0


@contextmanager
def traffic(spark: SparkSession) -> Iterator[Traffic]:
    """What Spark itself records about the jobs that run in the block."""
    context, group, found = spark.sparkContext, uuid.uuid4().hex, Traffic()
    context.setLocalProperty("spark.jobGroup.id", group)
    try:
        yield found
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker, store = context.statusTracker(), context._jsc.sc().statusStore()
    jobs = tracker.getJobIdsForGroup(group)
    stages = {stage for job in jobs for stage in tracker.getJobInfo(job).stageIds}
    found.jobs = len(jobs)
    found.driver_bytes = sum(store.lastStageAttempt(stage).resultSize() for stage in stages)
