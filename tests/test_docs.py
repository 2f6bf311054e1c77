"""The Python in the docs runs, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
from pyarrow import parquet

from tests.support.data import adult

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.spark] * (page.stem == "spark"))
        for page in PAGES
        if python_blocks(page)
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)


def test_links_lead_to_files():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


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
