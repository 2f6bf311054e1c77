import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.data import FOLDERS, data_folder

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """Keeps the journals of `tailor` out of the developer's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session", autouse=True)
def one_day():
    """Reports that a test compares stay equal across midnight."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOURCE_DATE_EPOCH", "1700000000")
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real data. A test that needs it is skipped where it is absent."""
    if not data_folder().is_dir():
        pytest.skip("The real data is absent. Set FAIRSQL_DATA to its folder.")
    return data_folder()


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="where the real data is present, fail if any of it is missing or any test skips",
    )


def pytest_configure(config):
    # A FAIRSQL_DATA that leads nowhere is a mistake, and no reason to skip.
    if config.getoption("--no-skips") and ("FAIRSQL_DATA" in os.environ or data_folder().is_dir()):
        # A test that loops over the files of an empty folder would pass.
        if missing := [name for name in FOLDERS if not any((data_folder() / name).glob("*"))]:
            raise pytest.UsageError(f"The real data in {data_folder()} lacks {', '.join(missing)}.")
        config.pluginmanager.register(NoSkips())


class NoSkips:
    """Fails every skip, since one of a whole module does not tell whether it needed the data."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        return self._refused((yield))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self):
        return self._refused((yield))

    def _refused(self, report):
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome = "failed"
            report.longrepr = f"Under --no-skips no test may skip. {report.longrepr[-1]}"
        return report
