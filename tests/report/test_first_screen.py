"""What a report says first is true, and is what the rest of it and the printed text say."""

import re
from datetime import date
from importlib.metadata import version

import pytest

import fairsql
from fairsql.report.drawing.front_plot import front_plot
from fairsql.report.opening.made_from import made_from
from fairsql.report.page import report_html
from fairsql.report.wrangle_text import wrangle_text
from tests.report import kinds

WITH_MODELS = ["goal met", "no goal for the model", "goal unmet", "holdout and weights"]
ROWS = """rows => Object.fromEntries(rows.map(row => [
  row.firstElementChild.firstChild.textContent, [...row.children].slice(1).map(c => c.textContent)
]))"""


def numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.?\d*", text)]


def text_of(html):
    return re.sub(r"<[^>]*>", "", html.partition("</style>")[2]).replace("&#39;", "'")


def test_the_day_is_in_the_report_and_not_in_the_summary_or_the_script(tmp_path, monkeypatch):
    (tmp_path / "staff.csv").write_text("sex,pay\n0,10\n1,12\n1,14\n")
    results = []
    for seconds in ("43200", "31579200"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", seconds)
        results.append(fairsql.integrate(tmp_path, ["sex", "pay"]))
    for result, day in zip(results, ("1970-01-01", "1971-01-01"), strict=True):
        made = f"Made from staff.csv (3 rows) on {day} by fairsql {version('fairsql')}."
        assert made in str(result)
        assert made in result.to_html().partition("<h1>")[0]
    assert (results[0].to_json(), results[0].sql) == (results[1].to_json(), results[1].sql)
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    first, result, last = date.today(), fairsql.profile(tmp_path), date.today()
    assert first <= result.day <= last


def test_a_database_is_named_once_and_a_frame_by_its_table():
    origins = {"cats": "cats in zoo.sqlite", "owls": "owls in zoo.sqlite", "a": "a frame in memory"}
    sources = [{"name": name, "origin": origin, "rows": 2} for name, origin in origins.items()]
    made = made_from({"sources": sources}, None)
    assert made == "Made from zoo.sqlite and a (6 rows in all) by fairsql."


@pytest.mark.parametrize("kind", kinds.RELEASED)
def test_each_summary_of_the_release_still_draws(kind):
    assert re.search(r"<h1>\s*\w.+</h1>.+<h2>", kinds.html(kind), re.DOTALL)


def test_a_saved_summary_alone_gives_its_verdict_and_cost():
    summary = kinds.summary("released wrangle") | {"model_check": None}
    text = text_of(report_html(summary))
    assert "No model of the label was judged: model_check was off." in text
    # Of the 785 men, 9 go.
    assert "Rows dropped: 9 of 1,500. Hit hardest is sex = 1, which loses 1.1%." in text
    assert "Goals met" in text
    assert "Goals met" not in report_html(summary | {"met": []})
    assert "1 goal unmet" in report_html(summary | {"fair": False, "unmet": ["Shares are unmet."]})


@pytest.mark.slow
def test_each_groups_rate_is_what_a_model_of_our_own_gives_it():
    from sklearn.ensemble import HistGradientBoostingClassifier

    result, people = kinds.result("goal met"), kinds.applicants().to_pandas()
    features, told = [kinds.SCORE, "skill"], str(result)
    after = re.search(r"hired = true for (.*)% of sex = 0 and (.*?)% of sex = 1", told).groups()
    before = re.search(r"Before: (.*?)% and (.*?)%", told).groups()
    for table, rates in ((people, before), (result.to_pandas(), after)):
        model = HistGradientBoostingClassifier(max_iter=40).fit(table[features], table["hired"])
        own = people.assign(picked=model.predict(people[features])).groupby("sex")["picked"].mean()
        assert list(map(float, rates)) == pytest.approx(list(100 * own), abs=5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", WITH_MODELS)
def test_the_first_screen_agrees_with_the_rest_of_the_page_and_with_the_terminal(opened, kind):
    page, result = opened(kinds.html(kind)), kinds.result(kind)
    answers = page.eval_on_selector_all(".answers > div", ROWS)
    table = page.eval_on_selector_all("tbody tr", ROWS)
    for title, (text,) in answers.items():
        assert f"{title}: {text}" in str(result).splitlines()

    def figures(title):
        sides = table[title][:2] if result.to_dict()["interventions"] else table[title] * 2
        return [round(100 * numbers(cell)[0], 1) for cell in sides]

    for title in {*answers} & {"Selection gap", "Opportunity gap", "Odds gap"}:
        span = re.search(r"(from [\d.]+ to|stays at| is) [\d.]+ points", answers[title][0])
        said = numbers(span[0])
        assert [said[0], said[-1]] == figures(title)
        assert page.locator(".answers dt", has_text=title).inner_text().split()[-2] == str(said[-1])
    now = answers["Selection gap"][0].partition("Before:")[0]
    rates = numbers(" ".join(re.findall(r"[\d.]+% of", now)))
    assert max(rates) - min(rates) == pytest.approx(figures("Selection gap")[1], abs=0.11)

    cost = answers["Cost"][0]
    said = numbers(re.search(r"Accuracy.*%", cost)[0])
    assert [said[0], said[-1]] == figures("Accuracy")
    plan = page.inner_text(".fact.chosen")
    assert f"accuracy {said[-1]}%, {result.to_arrow().num_rows:,} rows" in plan
    gap, width = re.search(r"(\w+ gap) ([\d.]+) points", plan).groups()
    assert float(width) == figures(gap)[1]
    gone = sum(numbers(" ".join(re.findall(r"(?:dropped:|holdout takes) [\d,]+", cost))))
    assert gone == kinds.applicants().num_rows - result.to_arrow().num_rows


@pytest.mark.slow
@pytest.mark.parametrize("kind", WITH_MODELS)
def test_the_chosen_plan_stands_where_the_axes_put_its_figures(kind):
    summary = kinds.summary(kind)
    plot, after = front_plot(summary), summary["model_check"]["after"]
    (point,) = (point for point in plot.points if point.look == "chosen")
    key = "equalised_odds" if plot.up.title.startswith("Odds") else "statistical_parity"
    for axis, place, figure in [
        (plot.across, point.x, after["accuracy"]),
        (plot.up, point.y, after[f"{key}_difference"]),
    ]:
        (start, low), (end, high) = ((x, numbers(t)[0]) for x, t in (axis.ticks[0], axis.ticks[-1]))
        read = low + (high - low) * (place - start) / (end - start)
        assert read == pytest.approx(100 * figure, abs=0.02)
    assert point.is_numbered


@pytest.mark.slow
def test_goals_that_are_met_do_not_hide_a_wide_gap():
    result = kinds.result("no goal for the model")
    assert result.fair
    for text in (str(result).splitlines()[0], re.search("<h1>.*</h1>", result.to_html())[0]):
        assert "a model trained on it still treats the groups unequally" in text


@pytest.mark.slow
def test_a_gap_that_was_widened_is_told_and_a_met_goal_that_looks_missed_is_explained():
    summary = kinds.summary("goal met")
    check = summary["model_check"]
    check["less_fair"] = ["equal_opportunity_difference"]
    check["before"]["equal_opportunity_difference"] = 0.02
    check["after"] |= {"equal_opportunity_difference": 0.3, "statistical_parity_difference": 0.09}
    for text in (wrangle_text(summary), text_of(report_html(summary))):
        assert "in one way less fair than before" in text
        assert "The gap widens from 2.0 to 30.0 points." in text
        assert "The goal is at most 8. It counts as met: the miss is within the margin" in text


@pytest.mark.slow
def test_a_goal_that_is_met_beside_a_figure_past_its_limit_is_a_close_call():
    summary = kinds.summary("goal met")
    check = summary["model_check"]
    assert check["with_tuning"]["statistical_parity_difference"] <= 0.08
    assert "close call" not in wrangle_text(summary)
    check["after"]["statistical_parity_difference"] = 0.09
    check["after"]["intervals"]["equal_opportunity_difference"] = [0, 0.1]
    check["with_tuning"]["statistical_parity_difference"] = 0.072
    check["less_fair"] = []
    for text in (wrangle_text(summary), text_of(report_html(summary))):
        assert "it is a close call" in text
        assert "with the tuning's rows too the figure is 7.2." in text


@pytest.mark.slow
def test_a_goal_that_more_people_would_decide_is_not_called_missed():
    summary = kinds.summary("goal met") | {"fair": False}
    summary["unmet"] = ["max_selection_gap=0.08 cannot be shown to hold: more people would decide."]
    summary["model_check"]["after"]["statistical_parity_difference"] = 0.09
    text = text_of(report_html(summary))
    assert "This table is not shown to meet its fairness goals" in text
    assert "The goal is at most 8, which cannot be shown to hold." in text


@pytest.mark.slow
def test_a_model_that_was_never_better_than_a_guess_is_set_beside_one():
    summary = kinds.summary("goal met")
    assert "guessing" not in wrangle_text(summary)
    summary["model_check"]["base_rate"] = 0.99
    assert "Always guessing the commoner answer scores 99.0%." in wrangle_text(summary)
    assert "no longer" not in wrangle_text(summary)


@pytest.mark.slow
def test_an_unchanged_table_has_no_before_and_after():
    result = kinds.by_model("sex", max_selection_gap=0.9, proxy_threshold=None)
    assert result.to_arrow().num_rows == kinds.applicants().num_rows
    for text in (str(result), text_of(result.to_html())):
        assert not re.search("Before|After|\N{RIGHTWARDS ARROW}", text)


@pytest.mark.slow
def test_a_full_stop_stays_on_the_line_of_its_group(opened):
    page = opened(kinds.html("goal met"))
    strays = """() => [...document.querySelectorAll(".answers .name")].filter(name => {
      const mark = document.createRange();
      if (!/^[.,]/.test(name.nextSibling?.textContent ?? "")) return false;
      mark.setStart(name.nextSibling, 0), mark.setEnd(name.nextSibling, 1);
      return mark.getBoundingClientRect().left < name.getBoundingClientRect().left;
    }).length"""
    for width in range(360, 460, 2):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(strays) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"), [([0.85, 0.9], [0.76, 0.81]), ([0.79, 0.84], [0.74, 0.79])]
)
def test_a_model_that_is_made_useless_is_called_so(before, after):
    summary = kinds.summary("goal met")
    check, hired = summary["model_check"], kinds.applicants()["hired"].to_numpy().mean()
    assert check["base_rate"] == pytest.approx(hired, abs=0.03)
    assert "than a guess" not in wrangle_text(summary)
    check["base_rate"] = 0.2
    check["after"]["intervals"]["accuracy"] = after
    check["before"]["intervals"]["accuracy"] = before
    for text in (wrangle_text(summary), text_of(report_html(summary))):
        assert "now no more accurate than a guess" in text
        assert "Always guessing the commoner answer scores 80.0%." in text


@pytest.mark.slow
def test_the_groups_at_the_ends_are_named_again_where_they_were_others_before():
    summary = kinds.summary("goal met")
    before, after = (summary["model_check"][side]["rates"] for side in ("before", "after"))
    after["selection_rate"] = {"0": 0.2, "1": 0.3, "2": 0.4, "3": 0.5}
    before["selection_rate"] = {"0": 0.1, "1": 0.3, "2": 0.4, "3": 0.6}
    assert "Before: between 10.0% and 60.0%." in wrangle_text(summary)
    before["selection_rate"]["1"] = 0.7
    assert "Before: between 10.0% of sex = 0 and 70.0% of sex = 1." in wrangle_text(summary)
