import pytest
from hypothesis import HealthCheck, settings

from tests.support.data import data_folder

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real data. A test that needs it is skipped where it is absent."""
    if not data_folder().is_dir():
        pytest.skip("The real data is absent. Set FAIRSQL_DATA to its folder.")
    return data_folder()
