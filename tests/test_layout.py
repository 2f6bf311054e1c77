"""The tree stays easy to find things in. `lint-imports` checks the package's imports."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_MODULES = 15


def modules(folder):
    found = sorted((ROOT / folder).rglob("*.py"))
    assert found
    return found


def test_no_folder_holds_too_many_modules():
    folders = Counter(
        str(path.parent.relative_to(ROOT))
        for top in ("fairsql", "tests", "benchmarks", "examples")
        for path in modules(top)
    )
    assert {folder: size for folder, size in folders.items() if size > MOST_MODULES} == {}


def test_no_two_modules_of_the_package_share_a_name():
    names = Counter(path.name for path in modules("fairsql"))
    assert [name for name, uses in names.items() if uses > 1] == ["__init__.py"]


def importers(package, folder):
    statement = re.compile(rf"^\s*(from|import) {package}\b", re.MULTILINE)
    return [path for path in modules(folder) if statement.search(path.read_text("utf-8"))]


def test_only_their_own_tests_import_the_benchmarks():
    assert {path.parent for path in importers("benchmarks", "tests")} == {ROOT / "tests/benchmarks"}


def test_the_examples_need_neither_tests_nor_benchmarks():
    assert importers("(tests|benchmarks)", "examples") == []
