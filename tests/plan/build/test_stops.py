"""Plans that would be wrong stop, and each way out that the error shows gives its rows."""

import pickle
from collections import Counter

import pyarrow as pa
import pytest

import fairsql
from tests.support.replay import bag, rows


def tables(**columns):
    return {name: pa.table(each) for name, each in columns.items()}


def given(*links):
    """Lookups on a column that has one name in both tables."""
    joins = [(table, column, parent, column, "lookup") for table, column, parent in links]
    return {"joins": joins, "infer_joins": False}


COURT = tables(
    defendants={"defendant_id": [1, 2, 3], "sex": [*"MMF"], "age": [19, 25, 31], "bail": [0, 1, 1]},
    judges={"judge_id": [61, 62, 63], "sex": [*"FMM"], "age": [58, 66, 70], "bench": [*"xyy"]},
    hearings={"defendant_id": [1, 2, 2, 3], "judge_id": [61, 61, 62, 62], "fine": [5, 6, 7, 8]},
)
COURT_JOINS = given(("hearings", "defendant_id", "defendants"), ("hearings", "judge_id", "judges"))


@pytest.mark.parametrize("sensitive", [None, "sex"])
def test_of_two_roles_the_one_with_more_of_the_target_gives_the_rows(sensitive):
    target = {"sex": None, "bail": None, "fines": "sum(fine)"}
    result = fairsql.integrate(COURT, target, sensitive=sensitive, **COURT_JOINS)
    assert rows(result) == [("M", 0, 5), ("M", 1, 13), ("F", 1, 8)]


def test_two_roles_that_fit_equally_are_unioned_only_on_request(ways_out):
    accused, judges = (bag(COURT[name].select(["sex", "age"])) for name in ("defendants", "judges"))
    found = ways_out(COURT, ["sex", "age"], "different things", sensitive="sex", **COURT_JOINS)
    assert found == [accused, judges, accused + judges]


def bank(one, other, numbered=False):
    events = {
        one: {"account_id": [1, 1, 2], "amount": [10, 20, 40]},
        other: {"account_id": [2, 2, 1], "amount": [100, 300, 700]},
    }
    if numbered:
        events = {name: {"entry": [1, 2, 3], **each} for name, each in events.items()}
    sources = tables(accounts={"account_id": [1, 2], "owner": [*"ab"]}, **events)
    return sources, given(*((name, "account_id", "accounts") for name in events))


@pytest.mark.parametrize(
    "kinds", [("deposits", "withdrawals"), ("payment", "failed_payment"), ("paid", "owed", True)]
)
def test_two_kinds_of_event_are_pooled_only_on_request(kinds, ways_out):
    sources, hints = bank(*kinds)
    found = ways_out(sources, {"owner": None, "sum": "sum(amount)"}, "could run over", **hints)
    assert found == [Counter([("a", a), ("b", b)]) for a, b in [(30, 40), (700, 400), (730, 440)]]


def test_yearly_files_are_pooled_though_each_counts_its_own_rows():
    sources, hints = bank("deposits_2024", "deposits_2025", numbered=True)
    result = fairsql.integrate(sources, {"owner": None, "sum": "sum(amount)"}, **hints)
    assert rows(result) == [("a", 730), ("b", 440)]


def test_a_bare_count_can_be_told_its_table(ways_out):
    sources, hints = bank("deposits", "withdrawals")
    found = ways_out(sources, {"owner": None, "n": "count(*)"}, "could run over", **hints)
    assert found == [Counter([("a", a), ("b", b)]) for a, b in [(2, 1), (1, 2), (3, 3)]]


def test_two_kinds_of_event_are_not_the_rows_of_one_table(ways_out):
    sources, hints = bank("deposits", "withdrawals")
    found = ways_out(sources, ["owner", "amount"], "different things", **hints)
    assert [sum(amount for _, amount in each) for each in found] == [70, 1100, 1170]


PORTS = tables(
    ports={"port_id": [1, 2], "port": ["Hull", "Cork"]},
    firms={"firm_id": [31, 32], "port_id": [1, 1]},
    ships={"ship_id": [51, 52, 53], "home": [2, 2, 1], "tonnage": [100, 300, 900]},
    charters={"firm_id": [31, 31, 32], "ship_id": [51, 51, 52], "days": [1, 5, 9]},
)
PORT_LINKS = [("firms", "port_id", "ports"), ("charters", "firm_id", "firms")]
PORT_LINKS.append(("charters", "ship_id", "ships"))


def test_an_aggregate_does_not_reach_its_table_by_way_of_another(ways_out):
    target = {"port": None, "fleet": "sum(ships.tonnage)"}
    by_charter, by_home = ways_out(PORTS, target, "rows of 'charters'", **given(*PORT_LINKS))
    assert by_charter == Counter([("Hull", 500), ("Cork", None)])
    assert by_home == Counter([("Hull", 900), ("Cork", 400)])


def test_a_filter_on_a_finer_table_does_not_repeat_what_is_added_up():
    sources = tables(
        buyers={"buyer_id": [1, 2], "buyer": [*"ab"]},
        baskets={"basket_id": [11, 12], "buyer_id": [1, 2], "postage": [3, 4]},
        items={"basket_id": [11, 11, 12], "fragile": [True, True, False]},
    )
    hints = given(("baskets", "buyer_id", "buyers"), ("items", "basket_id", "baskets"))
    with pytest.raises(fairsql.JoinError, match="rows of 'items'"):
        fairsql.integrate(sources, {"buyer": None, "x": "sum(postage) FILTER (fragile)"}, **hints)
    highest = fairsql.integrate(
        sources, {"buyer": None, "x": "max(postage) FILTER (fragile)"}, **hints
    )
    assert rows(highest) == [("a", 3), ("b", None)]


def test_a_value_that_each_event_looks_up_counts_once_for_each_event():
    target = {"firm_id": None, "hired": "sum(tonnage)"}
    result = fairsql.integrate(PORTS, target, grain="firms", **given(*PORT_LINKS))
    assert rows(result) == [(31, 200), (32, 300)]


def test_two_waves_are_not_stacked_where_the_target_sets_them_side_by_side(ways_out):
    seats = {"coach": [*"AABB"], "seat": [1, 2, 1, 2]}
    sources = tables(
        out={**seats, "leg": [1] * 4, "fare": [5, 5, 6, 6]},
        back={**seats, "leg": [2] * 4, "fare": [7, 8, 7, 8]},
    )
    target = {"coach": None, "there": "out.fare", "home": "back.fare"}
    joined, *_, stacked = ways_out(sources, target, "No row could have both", infer_joins=False)
    assert joined == Counter([("A", 5, 7), ("A", 5, 8), ("B", 6, 7), ("B", 6, 8)])
    assert stacked.total() == 8 and all(None in row for row in stacked)


def test_sites_may_each_have_a_column_of_their_own():
    common = {"sex": [*"FMFM"], "age": [30, 41, 30, 41], "town": [*"aaaa"]}
    sources = tables(north={**common, "pulse": [60] * 4}, south={**common, "height": [170] * 4})
    assert len(rows(fairsql.integrate(sources, [*common, "pulse", "height"]))) == 8


def test_a_missing_join_is_offered_with_its_real_columns(ways_out):
    sources = {name: PORTS[name] for name in ("ports", "ships")}
    found = ways_out(sources, ["tonnage", "port"], "no join path", infer_joins=False)
    assert found[0] == Counter([(100, "Cork"), (300, "Cork"), (900, "Hull")])


def test_a_key_that_repeats_is_named_as_the_cause(ways_out):
    sources = tables(
        pupils={"form": [*"aabbcc"], "mark": [1, 1, 2, 2, 3, 3]},
        tutors={"form": [*"aabc"], "tutor": ["Ng", "Li", "Oz", "Oz"]},
    )
    cause = r"tutors\.form .* 1 of its 4 rows repeat"
    (found,) = ways_out(sources, ["mark", "tutor"], cause, infer_joins=False)
    assert found == Counter([(1, None), (2, "Oz"), (3, "Oz")] * 2)


def test_both_ways_out_of_a_fan_out_work(ways_out):
    sources = {name: COURT[name] for name in ("defendants", "hearings")}
    assert ways_out(sources, ["sex", "fine"], "fan-out", sensitive="sex") == [
        Counter([("M", 5), ("M", 6.5), ("F", 8)]),
        Counter([("M", 5), ("M", 6), ("M", 7), ("F", 8)]),
    ]


def test_advice_survives_being_sent_to_another_process():
    with pytest.raises(fairsql.JoinError) as stopped:
        fairsql.integrate(COURT, ["sex", "age"], **COURT_JOINS)
    assert pickle.loads(pickle.dumps(stopped.value)).advice[0] == {"grain": "defendants"}


@pytest.mark.parametrize("sensitive", [None, "sex"])
def test_a_small_file_with_the_same_columns_is_never_left_out_in_silence(sensitive):
    sources = tables(
        early={"id": [1, 2], "sex": [*"FM"], "age": [30, 40]},
        late={"id": [3], "sex": ["F"], "age": [50]},
    )
    options = {"target": ["sex", "age"], "sensitive": sensitive}
    try:
        result = fairsql.integrate(sources, **options)
    except fairsql.JoinError as error:
        result = fairsql.integrate(sources, **options, **error.advice[0])
    assert rows(result) == [("F", 30), ("M", 40), ("F", 50)]


def test_a_key_that_is_unique_by_chance_does_not_displace_the_one_that_is_named():
    """Each tenant has complained once so far, but a note is about the complaint that it names."""
    tenants = list(range(201, 213))
    about = [71 + n * 5 % 8 for n in range(20)]
    sources = tables(
        tenants={"tenant_id": tenants, "floor": [1, 2] * 6},
        first={"tenant_id": tenants[:8], "case_id": range(71, 79), "topic": [*"abcdefgh"]},
        notes={"tenant_id": tenants[:4] * 5, "case_id": about, "words": [n % 7 for n in range(20)]},
    )
    try:
        result = fairsql.integrate(sources, ["words", "topic"])
    except fairsql.JoinError as error:
        results = [fairsql.integrate(sources, ["words", "topic"], **way) for way in error.advice]
        result = next(r for r in results if "case_id" in str(r))
    assert rows(result) == [(n % 7, "abcdefgh"[case - 71]) for n, case in enumerate(about)]


def test_people_who_share_a_repeated_key_are_never_taken_for_versions_of_one(ways_out):
    homes = [*range(101, 111)] * 3
    sources = {
        "people": pa.table({"sex": ["F", "M"] * 15, "area": homes}),
        "rents": pa.table({"area": [*range(101, 111), 101], "rent": [*range(701, 711), 999]}),
    }
    rents = {area: area + 600 for area in range(102, 111)}
    expected = Counter(zip(["F", "M"] * 15, map(rents.get, homes), strict=True))
    assert ways_out(sources, ["sex", "rent"], "repeat", sensitive="sex") == [expected]
