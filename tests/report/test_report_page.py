import json
from html.parser import HTMLParser
from pathlib import Path

import pyarrow as pa
import pytest

import fairsql
from fairsql.ledger.steps import LedgerStep
from fairsql.report.drawing.plan_diagram import plan_diagram
from fairsql.report.page import report_html
from fairsql.results.deferred import value_of

MARKUP = "\"'></pre></title></svg><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}"
SEX, ROLE, GROUP, TABLE = (f"{name}{MARKUP}" for name in ("sex", "role", "Female", "people"))
IDS = range(240)
PEOPLE = pa.table(
    {
        "person_id": [f"private-{n}" for n in IDS],
        SEX: ["Male" if n % 4 else GROUP for n in IDS],
        ROLE: [("Husband" if n % 4 else f"Wife{MARKUP}") if n % 3 else "Single" for n in IDS],
        "hired": [n % 5 == 0 for n in IDS],
        "guess": [n % 10 < 3 for n in IDS],
    }
)
SOURCES = {TABLE: PEOPLE}
QUERY = 'SELECT * FROM "{}" WHERE "{}" <> \'Husband\''.format(
    *(name.replace('"', '""') for name in (TABLE, ROLE))
)
COUNTS = {"by": SEX, "counts": {GROUP: 10, "Male": 10}}
CALLS = {
    "profile": lambda: fairsql.profile(SOURCES),
    "match": lambda: fairsql.match(SOURCES, [SEX, "salary"]),
    "integrate": lambda: fairsql.integrate(SOURCES, ["person_id", SEX]),
    "wrangle": lambda: fairsql.wrangle(
        SOURCES, [SEX, ROLE, "hired"], sensitive=SEX, shares="equal", min_retained=0.1
    ),
    "audit": lambda: fairsql.audit(
        SOURCES, sensitive=SEX, query=QUERY, label="hired", prediction="guess", reweigh=True
    ),
    "tailor": lambda: fairsql.tailor(SOURCES, **COUNTS),
    "dry run": lambda: fairsql.tailor(SOURCES, **COUNTS, dry_run=True),
}


@pytest.fixture(scope="module")
def results():
    return {name: call() for name, call in CALLS.items()}


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.names.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", CALLS)
def test_markup_stays_text_and_no_row_is_shown(results, name):
    page = Tags(results[name].to_html())
    assert not {"script", "img"} & set(page.names)
    assert MARKUP in page.text
    assert "private-" not in page.text


def test_the_verdict_says_which_goal_is_unmet():
    result = fairsql.wrangle(SOURCES, [SEX], sensitive=SEX, shares="equal", min_retained=0.9)
    text = Tags(result.to_html()).text
    assert text.index("does not meet") < text.index(result.unmet[0]) < text.index("Group shares")


def test_a_summary_of_format_1_still_gives_a_report():
    sample = Path(__file__).parents[1] / "verbs" / "samples" / "format_1" / "summary.json"
    assert "25.0% before" in report_html(json.loads(sample.read_text()))


def test_a_diagram_of_500_tables_stays_small_and_accounts_for_each():
    sources = [{"name": f"t{n}", "kind": "source", "inputs": []} for n in range(500)]
    union = {"name": "all", "kind": "union", "inputs": [step["name"] for step in sources]}
    diagram = plan_diagram([*sources, union])
    names = [box.name for box in diagram.boxes]
    assert names == ["t0", "t1", "t2", "t3", "t4 to t499", "all"]
    assert diagram.boxes[4].lines == ("496 sources",)
    assert len(diagram.links) == 5


def test_the_middle_of_a_long_chain_becomes_one_box():
    chain = [{"name": f"s{n}", "kind": "join", "inputs": [f"s{n - 1}"]} for n in range(100)]
    diagram = plan_diagram(chain)
    assert [box.name for box in diagram.boxes][5:8] == ["s5", "s6 to s92", "s93"]
    assert len(diagram.links) == len(diagram.boxes) - 1


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_each_report_draws_its_charts_and_fits_a_phone(opened, results, name):
    page = opened(results[name].to_html(), width=360)
    widths = page.eval_on_selector_all(
        ".row rect:not(.track)", "bars => bars.map(bar => bar.getBoundingClientRect().width)"
    )
    assert max(widths) > 100
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("img, script").count() == 0
    assert MARKUP in page.text_content("main")


@pytest.mark.slow
def test_a_wrangle_report_has_every_part_and_its_bars_are_to_scale(opened, results):
    result = results["wrangle"]
    page = opened(result.to_html())
    assert page.locator("h2").all_inner_texts() == [
        *("What was changed", "Group shares", "Rows after each step", "Proxies", "The trade-off"),
        *("The plan", "Decisions and their evidence", "The SQL"),
    ]
    women, men = (bar.bounding_box()["width"] for bar in page.locator(".row .before").all()[:2])
    assert men / women == pytest.approx(3, rel=0.01)
    assert page.locator(".point").count() == len(result.alternatives)
    assert page.locator(".wide .box").count() == len(result.to_dict()["plan"])
    # It is the script without the checks on its sources.
    assert page.text_content("pre") == result.engine.dialect.write(value_of(result.script))


@pytest.mark.slow
def test_200_groups_and_500_tables_make_a_short_page(opened, results):
    summary = results["wrangle"].to_dict()
    groups = {f"group {n}": 30 + n for n in range(200)}
    for side in (summary["baseline"], summary["best"]):
        side.update(groups=groups, shares={g: n / sum(groups.values()) for g, n in groups.items()})
    summary["sensitive"] = ["sex"]
    summary["groups"], summary["goals"]["shares"] = groups, {}
    summary["steps"] = [LedgerStep.source(f"t{n}", groups).to_dict() for n in range(500)]
    summary["sources"] *= 500
    page = opened(report_html(summary))
    assert page.evaluate("document.documentElement.scrollHeight") < 4500
    assert page.get_by_text("sex = group 0", exact=True).first.is_visible()


@pytest.mark.slow
def test_a_notebook_shows_the_report_and_keeps_its_own_styles(opened, results):
    page = opened(f"<link rel=icon href=data:,><h1>Mine</h1>{results['wrangle']._repr_html_()}")
    assert page.eval_on_selector("h1", "h => getComputedStyle(h).fontSize") == "32px"
    assert "meets its fairness goals" in page.frame_locator("iframe").locator("h1").inner_text()
