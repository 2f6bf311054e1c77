"""Matching as a user meets it: other names, other languages, and what is said of a gap."""

import datetime
import itertools
import math
import random

import pyarrow as pa
import pytest

import fairsql
from fairsql.discovery.matches.assignment import probabilities
from fairsql.discovery.matches.candidates import named_candidate
from fairsql.discovery.matches.value_samples import sample_values
from fairsql.discovery.matches.value_similarity import compare_values
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.loading import load


def matched(columns, target):
    target = pa.table(target) if isinstance(target, dict) else target
    return {each.column: each.attribute for each in fairsql.match({"t": pa.table(columns)}, target)}


def ages(seed, count=300):
    return random.Random(seed).choices(range(18, 80), k=count)


def test_acronyms_and_other_languages_match_by_name():
    names = {
        "Prénom": "first_name",
        "Geburtsdatum": "birth_date",
        "estado_civil": "marital_status",
        "sesso": "sex",
        "Darlehensbetrag": "loan_amount",
        "fumeur": "smoker",
        "LTV": "loan_to_value",
        "grade_point_average": "gpa",
    }
    assert matched({name: ["a", "b"] for name in names}, list(names.values())) == names


@pytest.mark.parametrize("pattern", ["a{}e{}", "column{}", "v{}_{}"])
def test_opaque_names_with_digits_do_not_hide_the_same_values(pattern):
    draw = random.Random(1)
    columns = [[draw.gauss(mean, 3) for _ in range(80)] for mean in (20, 300, 7000)]
    source = {pattern.format(at, 7): columns[at] for at in range(3)}
    example = {pattern.format(9 - at, 4): columns[at] for at in (2, 0, 1)}
    expected = {pattern.format(at, 7): pattern.format(9 - at, 4) for at in range(3)}
    assert matched(source, example) == expected


@pytest.mark.parametrize("column", ["spouse_age", "guarantor_age"])
def test_somebody_elses_age_is_not_age_however_it_is_spread(column):
    sources = {
        "people": pa.table({"age": ages(1), "sex": ["F", "M"] * 150, "town": ["Ely"] * 300}),
        "loans": pa.table({column: ages(2), "term": [12, 24] * 150, "rate": [0.5] * 300}),
    }
    assert [each.column for each in fairsql.match(sources, ["age"])] == ["age"]
    assert not fairsql.match({"loans": sources["loans"]}, ["age"])


def staff(key):
    surnames = [f"name {letter}" for letter in "abcdefghijkl"]
    above = [None, 101, 101, 102, 102, 102, 103, 103, 104, 104, 105, 105]
    table = pa.table({"employee_id": range(101, 113), "last_name": surnames, key: above})
    by_id = dict(zip(range(101, 113), surnames, strict=True))
    return {"employees": table}, dict(zip(surnames, map(by_id.get, above), strict=True))


def surnames_of(result):
    return dict(zip(*result.to_arrow().to_pydict().values(), strict=True))


def test_a_manager_is_whom_one_reports_to():
    sources, expected = staff("reports_to")
    assert surnames_of(fairsql.integrate(sources, ["last_name", "manager_last_name"])) == expected


def test_the_advice_for_a_managers_name_gives_the_managers():
    sources, expected = staff("line_id")
    joins = [("employees", "line_id", "employees", "employee_id")]
    target = dict.fromkeys(["last_name", "manager_last_name"])
    with pytest.raises(fairsql.MatchError, match="via='line_id'") as stop:
        fairsql.integrate(sources, target, joins=joins)
    advised = target | stop.value.advice[0]["target"]
    assert surnames_of(fairsql.integrate(sources, advised, joins=joins)) == expected


def test_with_no_key_to_follow_the_own_name_is_not_advised():
    with pytest.raises(fairsql.MatchError, match="own value") as stop:
        fairsql.integrate({"staff": pa.table({"last_name": ["a", "b"]})}, ["manager_last_name"])
    assert not stop.value.advice


def test_the_advised_match_covers_every_part_of_the_table():
    parts = {f"y{n}": pa.table({"age": ages(n, 50), "score_band": [n] * 50}) for n in (1, 2)}
    with pytest.raises(fairsql.MatchError) as stop:
        fairsql.integrate(parts, ["age", "band"])
    rows = fairsql.integrate(parts, ["age", "band"], **stop.value.advice[0]).to_arrow()
    assert sorted(rows["band"].to_pylist()) == [1] * 50 + [2] * 50


def test_every_summary_names_an_attribute_that_a_whole_source_lacks(tmp_path):
    def site(name, seed, **more):
        ids = [f"{name}-{number:05}" for number in range(300)]
        return pa.table({"case_id": ids, "age": ages(seed), "sex": ["F", "M"] * 150, **more})

    sources = {"east": site("e", 1, tenure=[1, 2, 3] * 100), "west": site("w", 2)}
    result = fairsql.integrate(sources, ["age", "sex", "tenure"])
    assert result.to_dict()["lacking"] == [{"attribute": "tenure", "tables": ["west"]}]
    assert "tenure in west" in str(result)
    result.save(tmp_path)
    assert "No column in <bdi>west</bdi>" in (tmp_path / "report.html").read_text("utf-8")


def test_a_source_lacks_nothing_that_its_partner_holds():
    ids = [f"p{number:05}" for number in range(300)]
    sources = {
        "who": pa.table({"person_id": ids, "age": ages(1)}),
        "more": pa.table({"person_id": ids, "tenure": ages(2)}),
    }
    assert fairsql.integrate(sources, ["age", "tenure"]).to_dict()["lacking"] == []


@pytest.mark.parametrize("odds", [[3, 3, 3, 3], [9, 4, 4, 3], [5, 4.5, 4.5, -2], [2, -3, -3, -1]])
def test_probabilities_are_near_those_from_every_possible_matching(odds):
    pairs = list(itertools.product("ab", "xy"))
    matchings = [(), (0,), (1,), (2,), (3,), (0, 3), (1, 2)]
    weights = {each: math.exp(sum(odds[at] for at in each)) for each in matchings}
    total = sum(weights.values())
    exact = [sum(w for each, w in weights.items() if at in each) / total for at in range(4)]
    candidates = [named_candidate(("t", column), name, [name]) for column, name in pairs]
    assert probabilities(candidates, odds) == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("rows", [0, 40])
def test_an_example_may_lack_rows_and_the_sensitive_attribute(rows):
    people = pa.table({"gender": ["F", "F", "M"] * 100, "patient_age": ages(1)})
    example = pa.table({"age": ages(2)}).slice(0, rows)
    result = fairsql.integrate({"people": people}, example, sensitive="sex")
    assert result.to_dict()["groups"] == {"F": 200, "M": 100}
    assert sorted(result.to_arrow()["age"].to_pylist()) == sorted(ages(1))


def answers(share, seed, words):
    draw = random.Random(seed)
    return [words[draw.random() < share] for _ in range(400)]


def test_ones_and_zeros_are_compared_with_yes_and_no():
    source = {"cursmoke": answers(0.2, 1, (0, 1)), "exsmoke": answers(0.6, 2, (0, 1))}
    example = {"smoke_once": answers(0.6, 3, "ny"), "smoke_now": answers(0.2, 4, "ny")}
    one, other, apart = samples(source["cursmoke"], example["smoke_now"], example["smoke_once"])
    assert compare_values(one, other)["another distribution"] == 0
    assert compare_values(one, apart)["another distribution"] < -0.5
    assert matched({"maried": source["exsmoke"]}, {"married": example["smoke_once"]})


def samples(*columns):
    catalog = load({f"t{at}": pa.table({"c": values}) for at, values in enumerate(columns)})
    statistics = catalog_statistics(catalog)
    return sample_values(catalog.engine, [each["c"] for each in statistics.values()]).values()


def test_a_letter_is_a_sex_or_an_answer_only_beside_its_opposite():
    found = samples(["W", "B"], ["W", "M"], ["N", "S"], ["N", "Y"])
    expected = [{"w", "b"}, {"female", "male"}, {"n", "s"}, {"no", "yes"}]
    assert [set(each.counts) for each in found] == expected


@pytest.mark.parametrize("pattern", ["%d %b %Y", "%B %d, %Y", "%Y/%m/%d", "%d-%m-%Y"])
def test_dates_are_compared_however_they_are_written(pattern):
    days = [datetime.date(1950, 1, 1) + datetime.timedelta(97 * n) for n in range(200)]
    written, typed = samples([day.strftime(pattern) for day in days], days)
    evidence = compare_values(written, typed)
    assert evidence["another distribution"] == evidence["numbers written in another way"] == 0


def test_a_name_does_not_fill_a_numbered_key():
    shared = {"title": [f"book {n}" for n in "abcdef"] * 10, "pages": ages(1, 60)}
    copies = (30, 15, 10, 5)

    def column(values):
        return [value for value, n in zip(values, copies, strict=True) for _ in range(n)]

    source = pa.table(shared | {"publisher": column(["Faber", "Orion", "Penguin", "Virago"])})
    found = fairsql.match({"t": source}, pa.table(shared | {"publisher_id": column(range(4))}))
    assert found.unmatched == ("publisher_id",)
    assert "numbered keys" in found.doubtful[0].evidence


def test_codes_under_a_synonym_of_the_examples_words_are_matched():
    assert matched({"gender": answers(0.3, 1, (1, 2))}, {"sex": answers(0.6, 2, "FM")})


def test_a_column_is_not_taken_for_being_the_one_left_over():
    kept = {name: ages(at, 400) for at, name in enumerate(["age", "hours", "score", "rent", "pay"])}
    source = kept | {"insured": answers(0.4, 1, (0, 1))}
    assert "insured" not in matched(source, kept | {"retired": answers(0.4, 2, (0, 1))})


def test_run_together_names_match_where_their_values_single_them_out():
    def table(seed, *names):
        draw = random.Random(seed)
        means = zip(names, (40, 170, 900, 6000), strict=True)
        return {name: [round(draw.gauss(m, m / 8)) for _ in range(300)] for name, m in means}

    source = table(1, "age", "height", "mthrent", "totloan")
    found = matched(source, table(2, "age", "height", "rentpaid", "loansize"))
    assert list(found.values()) == ["age", "height", "rentpaid", "loansize"]


def test_a_word_that_english_has_too_is_translated_only_beside_a_foreign_one():
    names = {"data_pagamento": "payment_date", "Geburtsland": "country_of_birth"}
    assert matched({name: ["a", "b"] for name in names}, list(names.values())) == names
    assert not matched({"payment_data": ["a", "b"]}, ["payment_date"])


@pytest.mark.parametrize(
    ("attribute", "column"), [("gender", "v1"), ("marital_status", "v2"), ("applicant_race", "v3")]
)
def test_telling_values_under_an_opaque_name_are_offered_but_not_taken(attribute, column):
    source = {
        "v0": ["north", "south", "east", "west"],
        "v1": ["F", "M", "M", "unknown"],
        "v2": ["Never married", "Divorced", "Married", "Cohabiting"],
        "v3": ["White", "Black or African American", "Asian", "Other"],
    }
    with pytest.raises(fairsql.MatchError, match="typical of the attribute") as stop:
        fairsql.integrate({"t": pa.table(source)}, [attribute])
    assert stop.value.advice[0] == {"matches": [("t", column, attribute)]}


@pytest.mark.parametrize(
    ("column", "attribute"),
    [
        ("number_of_rooms", "room_number"),
        ("num_products", "product_id"),
        ("model_year", "model"),
        ("base_cost", "base_encounter_cost"),
        ("units", "units_in_stock"),
        ("lname", "location_name"),
        ("SSN", "season"),
        ("head", "headquarters"),
        ("stars", "street_address"),
        ("ENCOUNTER", "ENCOUNTERCLASS"),
    ],
)
def test_letters_that_fit_by_chance_make_no_match(column, attribute):
    assert not matched({column: [3, 4, 4]}, [attribute])


def test_a_count_is_known_however_it_is_worded():
    names = {"No of kids": "child_count", "room_cnt": "num_rooms", "Anzahl_Kunden": "n_customers"}
    assert matched({name: [3, 4, 4] for name in names}, list(names.values())) == names


@pytest.mark.parametrize(
    "columns", ["prénom nom", "nombre apellido", "nome cognome", "Vorname Name", "name surname"]
)
def test_one_part_of_a_name_says_which_the_other_is(columns):
    found = matched({name: ["a", "b"] for name in columns.split()}, ["first_name", "last_name"])
    assert [found[name] for name in columns.split()] == ["first_name", "last_name"]


@pytest.mark.parametrize(
    "columns",
    [
        "Płeć DataUrodzenia Dochód",
        "Cinsiyet Doğum_Tarihi Gelir",
        "Пол Дата_рождения Доход",
        "性别 出生日期 收入",
        "性別 生年月日 収入",
        "성별 생년월일 소득",
    ],
)
def test_the_commonest_words_about_people_are_known_in_more_languages(columns):
    wanted = ["gender", "dob", "income"]
    found = matched({name: ["a", "b"] for name in columns.split()}, wanted)
    assert [found[name] for name in columns.split()] == wanted
