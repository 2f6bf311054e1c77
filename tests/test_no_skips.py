"""`--no-skips`, which .ci/run passes, on a small suite of its own."""

import shutil
from pathlib import Path

import pytest

from tests.support.data import FOLDERS

pytest_plugins = ["pytester"]

PASSES = "def test_it(data): pass"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in FOLDERS:
        (tmp_path / "data" / name).mkdir(parents=True)
        (tmp_path / "data" / name / "rows.csv").touch()
    monkeypatch.setenv("FAIRSQL_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def status(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeconftest(Path(__file__).with_name("conftest.py").read_text("utf-8"))

    def run(test, *flags):
        pytester.makepyfile(test_passes=PASSES, test_it=f"import pytest\n{test}")
        return pytester.runpytest(*flags).ret

    return run


@pytest.mark.parametrize(
    "test",
    [
        "def test_it(data): pytest.skip('One file is absent.')",
        "@pytest.mark.skip\ndef test_it(data): pass",
        "@pytest.fixture\ndef rows(data): pytest.skip()\ndef test_it(rows): pass",
        "@pytest.mark.parametrize('file', [])\ndef test_it(data, file): pass",
        f"pytest.importorskip('no_such_module')\n{PASSES}",
    ],
    ids=["in the test", "by a mark", "in a fixture", "with no cases", "the whole module"],
)
def test_a_skip_fails_where_the_data_is_present(status, folder, test):
    assert status(test) == pytest.ExitCode.OK
    assert status(test, "--no-skips") in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED)


def test_missing_data_fails_once_its_folder_is_named(status, folder):
    assert status(PASSES, "--no-skips") == pytest.ExitCode.OK
    for gone in (folder / "heart", folder):
        shutil.rmtree(gone)
        assert status(PASSES, "--no-skips") == pytest.ExitCode.USAGE_ERROR


def test_a_machine_without_the_data_may_skip(status, tmp_path, monkeypatch):
    monkeypatch.delenv("FAIRSQL_DATA", raising=False)
    monkeypatch.setattr("tests.support.data.data_folder", lambda: tmp_path / "absent")
    assert status(PASSES, "--no-skips") == pytest.ExitCode.OK


def test_ci_passes_the_flag_to_every_run_of_the_tests():
    lines = (Path(__file__).parents[1] / ".ci" / "run").read_text("utf-8").splitlines()
    runs = [line for line in lines if "tests/run" in line]
    assert runs
    assert all("--no-skips" in line for line in runs)
