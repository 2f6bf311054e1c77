"""The examples in the docs run and print what the docs show, and links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from examples import bank

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
GUIDE = [page for page in PAGES if page.parent.name == "guide"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"


def name(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def blocks(page):
    """The language and text of each fenced block."""
    return BLOCK.findall(page.read_text("utf-8"))


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def shows(shown, printed):
    """Whether a page shows what was printed. A line of `...` stands for any lines.

    Numbers may be off by 0.01 or 1%, as a model's last digits differ between machines.
    """
    pieces = [" ".join(piece.split()) for piece in re.split(r"(?m)^\.\.\.$", shown)]
    words = (f"({NUMBER})".join(map(re.escape, re.split(NUMBER, piece))) for piece in pieces)
    found = re.fullmatch(".*?".join(words), " ".join(printed.split()))
    return bool(found) and numbers(found.groups()) == pytest.approx(
        numbers(re.findall(NUMBER, shown)), rel=0.01, abs=0.01
    )


def numbers(texts):
    return [float(text.replace(",", "")) for text in texts]


def shell(script):
    """What a script prints. It must succeed, unless it says with what status it exits."""
    commands = 'python() { "$PYTHON" "$@"; }; fairsql() { python -m fairsql "$@"; }'
    done = subprocess.run(
        ["bash", "-ec", f"{commands}\n{script}"],
        env=os.environ | {"PYTHON": sys.executable},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    status = re.search(r"# Exits with (\d)", script)
    assert done.returncode == (int(status[1]) if status else 0), done.stdout
    return done.stdout


@pytest.fixture
def guide_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    shell("python examples/lending.py")


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDE, ids=name)
def test_the_guide_runs_and_prints_what_it_shows(page, guide_tables, capsys):
    names, printed = {}, ""
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            printed = capsys.readouterr().out
        elif language == "sh":
            printed = shell(text)
        else:
            assert shows(text, printed), f"The page shows:\n{text}\nIt printed:\n{printed}"


@pytest.mark.parametrize(
    ("printed", "is_shown"),
    [
        ("Title\nKept  1,003 rows,\ngap 0.105.", True),
        ("Title\nKept 1,100 rows, gap 0.10.", False),
        ("Title\nLost 1,000 rows, gap 0.10.", False),
        ("Kept 1,000 rows, gap 0.10. Unmet.", False),
    ],
)
def test_shown_output_may_skip_lines_but_not_differ(printed, is_shown):
    assert shows("...\nKept 1,000 rows, gap 0.10.\n", printed) == is_shown


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name(page), marks=[pytest.mark.spark] * (page.stem == "spark"))
        for page in PAGES
        if page.parent not in (ROOT, ROOT / "docs" / "guide") and "python" in dict(blocks(page))
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)


@pytest.mark.slow
def test_the_readmes_example_runs(guide_tables):
    exec(dict(blocks(ROOT / "README.md"))["python"], names := {})
    assert names["result"].fair
    assert len(names["new"]) == len(Path("next_year/applicants.csv").read_text().splitlines()) - 1


@pytest.mark.slow
def test_the_readmes_before_and_after_is_what_the_example_prints(data):
    printed = bank.comparison(data / "outcomes" / "bank_marketing.csv")
    shown = re.search(r"(?s)\| Trained on.*?\n\n", (ROOT / "README.md").read_text("utf-8"))
    assert shows(shown[0], printed), printed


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
