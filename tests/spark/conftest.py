import os

import pytest


@pytest.fixture(scope="session")
def spark():
    """FAIRSQL_SPARK_MASTER='local-cluster[2,1,1024]' runs the tests on two executor processes."""
    pytest.importorskip("pyspark", reason="Install the extra: pip install 'fairsql[spark]'")
    from tests.support.local_spark import loopback_session

    session = loopback_session(os.environ.get("FAIRSQL_SPARK_MASTER", "local[2]"))
    yield session
    session.stop()
