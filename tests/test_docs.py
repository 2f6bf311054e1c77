"""The Python in the docs runs, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
from pyarrow import parquet

from tests.support.data import adult

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def name(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name(page), marks=[pytest.mark.spark] * (page.stem == "spark"))
        for page in PAGES
        if python_blocks(page)
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)


def test_links_lead_to_files_and_headings():
    broken = [
        (name(page), file.name, anchor)
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {file for file, _ in links(index)} == {index}


@pytest.mark.slow
def test_the_readmes_model_meets_its_goal_on_adult(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unlabelled = adult(("adult.test",)).drop_columns(["sex", "income"])
    for folder, people in {"census": adult(), "next_year": unlabelled}.items():
        Path(folder).mkdir()
        parquet.write_table(people, f"{folder}/people.parquet")
    (block,) = re.findall(r"```py\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(block, names := {})
    selected = (names["test"]["predicted"] == ">50K").groupby(names["test"]["sex"]).mean()
    assert abs(selected["Male"] - selected["Female"]) <= 0.05
    assert len(names["applicants"]) == unlabelled.num_rows
