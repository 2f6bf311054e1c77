"""Every kind of report can be read on a phone, on a desk and on paper."""

import re
from pathlib import Path

import pytest

from tests.report import kinds

pytestmark = pytest.mark.slow

FAULTS = Path(__file__).with_name("legibility.js").read_text("utf-8")
# A sheet of A4 is 718 pixels wide between margins of a centimetre.
VIEWS = {"phone": ("screen", 390), "desk": ("screen", 1280), "paper": ("print", 718)}
ROWS_IN_VIEW = """() => [...document.querySelectorAll(".row > :first-child > bdi")]
  .filter(name => name.checkVisibility())
  .map(name => [name.closest("section").querySelector("h2").textContent, name.textContent])"""


def failing(summary):
    """Each row that fails a goal: the titles of the sections that may hold it, and its name."""
    if summary["verb"] == "tailor" and not summary["forecast"]:
        return [({"Counts"}, f"{summary['by'][0]} = {group}") for group in summary["shortfall"]]
    if summary["verb"] not in ("wrangle", "audit"):
        return []
    goals, table = summary.get("goals", summary), summary.get("best", summary)
    desired = (goals["shares"] if summary["verb"] == "wrangle" else goals["desired_shares"]) or {}
    by, limit = summary["sensitive"][0], goals.get("proxy_threshold") or 1
    rows = [
        ({"Group shares"}, f"{by} = {group}")
        for group, share in desired.items()
        if abs(table["shares"].get(group, 0) - share) > goals["tolerance"] + 1e-9
    ]
    rows += [({"Proxies"}, name) for name, strength in table["proxies"].items() if strength > limit]
    rows += [({"Rows after each step"}, s["name"]) for s in summary["steps"] if s["erased"]]
    if any(sentence.startswith("max_selection_gap") for sentence in summary["unmet"]):
        rows += [({"Each group", "Outcomes"}, f"{by} = {group}") for group in table["shares"]]
    return rows


def faults(page, view, summary):
    media, width = VIEWS[view]
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    found = [tuple(fault) for fault in page.evaluate(FAULTS)]
    text, rows = page.inner_text("main"), set(map(tuple, page.evaluate(ROWS_IN_VIEW)))
    found += [("hidden", goal) for goal in summary.get("unmet", ()) if goal not in text]
    for titles, name in failing(summary):
        found += [("hidden", name)] * rows.isdisjoint((title, name) for title in titles)
    return found


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_no_text_is_clipped_covered_or_tiny_and_no_failure_is_hidden(opened, kind):
    page, summary = opened(kinds.html(kind)), kinds.summary(kind)
    assert {view: faults(page, view, summary)[:5] for view in VIEWS} == {v: [] for v in VIEWS}
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert faults(page, "phone", summary)[:5] == []


@pytest.mark.parametrize("kind", ["goal unmet", "no label", "audit of a model", "tailor"])
def test_more_rows_fail_than_a_list_shows_unfolded(kind):
    assert len(failing(kinds.summary(kind))) > 13


@pytest.mark.parametrize(
    ("kind", "view", "damage", "fault"),
    [
        ("integrate", "desk", ".box bdi { white-space: nowrap } wbr { display: none }", "clipped"),
        ("goal met", "phone", "h1 { width: 600px }", "clipped"),
        ("goal met", "desk", ".answers dd { height: 1em; overflow: hidden }", "clipped"),
        ("goal met", "desk", ".plot svg { overflow: hidden }", "clipped"),
        ("goal met", "paper", "pre { max-height: 100px; overflow: auto }", "clipped"),
        ("goal met", "desk", "h1 { margin-top: -20px }", "overlapping"),
        ("goal met", "phone", ".plot > svg { width: 60px }", "overlapping"),
        ("goal met", "phone", ".plot > svg { transform: scale(0.7) }", "small"),
        ("goal met", "desk", "small { font-size: 9px }", "small"),
        ("no label", "paper", ".rest { display: none }", "unprinted"),
        ("no label", "desk", ".unmet p + p { display: none }", "hidden"),
        ("tailor", "phone", ".row:nth-of-type(15) { display: none }", "hidden"),
    ],
)
def test_each_check_finds_its_fault(opened, kind, view, damage, fault):
    page = opened(kinds.html(kind).replace("</style>", f"{damage}</style>"))
    assert fault in dict(faults(page, view, kinds.summary(kind)))


def test_labels_that_are_cut_to_the_same_text_are_found(opened):
    page = opened(re.sub(r"<wbr>202\d", "\N{HORIZONTAL ELLIPSIS}", kinds.html("integrate")))
    assert "twice" in dict(faults(page, "desk", kinds.summary("integrate")))


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1280, 800)])
def test_the_first_screen_holds_the_data_the_effect_and_the_cost(opened, width, height):
    page = opened(kinds.html("goal met"), width)
    parts = [page.get_by_text(words).first for words in ("Made from", "predicts", "Accuracy falls")]
    parts += [page.locator(".plot")] * (width > height)
    assert max(box["y"] + box["height"] for box in (p.bounding_box() for p in parts)) <= height


def test_a_fold_opens_at_a_click(opened):
    page = opened(kinds.html("no label"))
    assert not page.locator(".rest").first.is_visible()
    page.locator("summary").first.click()
    assert page.locator(".rest").first.is_visible()
