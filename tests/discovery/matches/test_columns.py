import random

import pyarrow as pa
import pytest

import fairsql
from fairsql import Attribute, OptionError
from fairsql.discovery.matches.match_columns import match_columns
from fairsql.options.hints import GivenMatch
from fairsql.options.target import parse_target
from fairsql.profiling.statistics import column_statistics
from fairsql.sources.loading import load, load_example


class Job:
    """Tables given as dicts of columns, with a count of the queries that matching runs."""

    def __init__(self, **tables):
        self.catalog = load({name: pa.table(columns) for name, columns in tables.items()})
        self.statistics = column_statistics(self.catalog.engine, self.catalog.tables.values())
        self.queries = 0

    def match(self, target, example=None, **options):
        example = example and load_example(self.catalog, pa.table(example))
        fetch = self.catalog.engine.fetch

        def counted(query):
            self.queries += 1
            return fetch(query)

        self.catalog.engine.fetch = counted
        return match_columns(
            self.catalog, self.statistics, parse_target(target), example=example, **options
        )


def triples(matches):
    return {(match.table, match.column, match.attribute) for match in matches}


def by_example(source, example):
    found = Job(t=source).match(list(example), example)
    return {match.column: match.attribute for match in found.accepted}


def normal(mean, spread, seed, size=200):
    numbers = random.Random(seed)
    return [round(numbers.gauss(mean, spread), 1) for _ in range(size)]


@pytest.mark.parametrize(
    ("column", "attribute"),
    [
        ("Marital Status", "marital_status"),
        ("hrs_per_wk", "hours_per_week"),
        ("DOB", "birth_date"),
        ("NameLast", "last_name"),
        ("surname", "last_name"),
        ("gender", "sex"),
        ("ZIP", "postal_code"),
        ("wrkclss", "workclass"),
        ("cholest", "cholesterol"),
        ("NoOfChildren", "number_of_children"),
        ("patient_age", "age"),
        ("street_name", "street"),
        ("cust_no", "customer_id"),
        ("Pupils eligible for Free School Meals", "pupils_fsm_eligible"),
        ("GRÖSSE", "größe"),
    ],
)
def test_names_alone_match(column, attribute):
    found = Job(t={column: ["a", "b"], "other": ["c", "d"]}).match([attribute])
    assert triples(found.accepted) == {("t", column, attribute)}


@pytest.mark.parametrize(
    ("column", "attribute"),
    [
        ("education_num", "education"),
        ("capital_gain", "capital_loss"),
        ("BPXSY1", "BPXSY2"),
        ("BPXSY1", "BPXDI1"),
        ("BMIWT", "BMXWT"),
        ("row_id", "id_student"),
        ("address2", "address"),
        ("county", "country"),
        ("count", "country"),
        ("age", "agency"),
        ("employer", "employee"),
        ("mother_age", "age"),
        ("weight_lb", "weight_kg"),
        ("non_smoker", "smoker"),
        ("q1_11", "q11_1"),
        ("age<18", "age>18"),
        ("valid_from", "valid_to"),
        ("home_to_work", "work_to_home"),
        ("cost_per_unit", "unit_per_cost"),
        ("from_currency", "to_currency"),
        ("miles_to_work", "miles_from_work"),
        ("parent_highest_education_level", "highest_education_level"),
        ("vitamin_a", "vitamin"),
        ("gender", "gendr"),
        ("occupation", "ocupation"),
    ],
)
def test_names_alone_do_not_match(column, attribute):
    assert Job(t={column: [1, 2, 2]}).match([attribute]).accepted == ()


@pytest.mark.parametrize(
    ("column", "attribute"),
    [("capital_gain", "capital_loss"), ("BPXSY1", "BPXSY2"), ("mother_age", "age"), ("b", "c")],
)
@pytest.mark.parametrize("has_example", [False, True])
def test_like_values_do_not_fill_a_gap_in_a_partition(column, attribute, has_example):
    ids = list(range(200))
    job = Job(
        a={"row_id": ids, attribute: normal(50, 9, 1)}, b={"row_id": ids, column: normal(50, 9, 2)}
    )
    found = job.match([attribute], {attribute: normal(50, 9, 3)} if has_example else None)
    assert triples(found.accepted) == {("a", attribute, attribute)}


def test_exact_names_need_no_query():
    job = Job(
        a={"row_id": [1, 2], "education": ["x", "y"], "capital_loss": [0, 1]},
        b={"row_id": [3, 4], "education_num": [1, 2], "capital_gain": [0, 1]},
    )
    found = job.match(["education", "capital_loss", "capital_gain"])
    assert [m.column for m in found.accepted] == ["education", "capital_loss", "capital_gain"]
    assert {match.score for match in found.accepted} == {1}
    assert job.queries == 0


def test_a_column_keeps_to_the_attribute_that_it_spells():
    found = Job(a={"a_b": [1]}, b={"ab": [1]}, c={"sex": ["F"]}).match(
        ["a_b", "ab", "sex", "gender"]
    )
    assert triples(found.accepted) == {("a", "a_b", "a_b"), ("b", "ab", "ab"), ("c", "sex", "sex")}


def test_other_tables_speak_for_or_against_a_synonym():
    found = Job(
        a={"sex": ["Female", "Male"] * 20},
        b={"gender": ["F", "M"] * 20},
        nouns={"gender": ["masculine", "feminine", "neuter"] * 20},
    ).match(["sex"])
    assert triples(found.accepted) == {("a", "sex", "sex"), ("b", "gender", "sex")}
    assert triples(found.doubtful) == {("nouns", "gender", "sex")}


def test_the_same_values_under_an_unrelated_name_are_only_reported():
    job = Job(a={"sex": ["F", "M"]}, b={"q7": ["M", "F"]})
    found = job.match(["sex"])
    assert triples(found.accepted) == {("a", "sex", "sex")}
    assert triples(found.doubtful) == {("b", "q7", "sex")}
    assert job.queries == 0


def test_codes_under_a_synonym_match_so_that_alignment_can_ask_about_them():
    found = Job(a={"sex": ["F", "M"] * 20}, b={"gender": [1, 2] * 20}).match(["sex"])
    assert len(found.accepted) == 2


def test_a_short_form_must_agree_with_the_columns_already_matched():
    found = Job(
        a={"thalach": normal(150, 20, 1)},
        b={"thal": [3, 6, 7] * 20},
        c={"thala": normal(150, 20, 2)},
    ).match(["thalach"])
    assert "b" not in {match.table for match in found.accepted}


def test_a_second_column_is_a_runner_up_and_a_sibling_elsewhere_is_doubtful():
    values = ["F", "M"] * 5
    found = Job(a={"gender": values, "sex": values}, b={"gender": values}).match(["sex"])
    assert triples(found.accepted) == {("a", "sex", "sex")}
    assert triples(found.runners_up) == {("a", "gender", "sex")}
    assert triples(found.doubtful) == {("b", "gender", "sex")}


def test_a_tie_is_doubtful_and_the_error_shows_the_match_to_write():
    job = Job(t={"job": ["a"], "profession": ["b"]})
    found = job.match(["occupation"])
    assert found.accepted == ()
    with pytest.raises(fairsql.MatchError) as stopped:
        fairsql.integrate({"t": pa.table({"job": ["a"], "profession": ["b"]})}, ["occupation"])
    message = str(stopped.value)
    assert "'profession'" in message
    assert "matches=[('t', 'job', 'occupation')]" in message


def test_the_error_offers_a_near_column():
    with pytest.raises(fairsql.MatchError, match="'gender'"):
        fairsql.integrate(pa.table({"gender": ["a"], "age": [1]}), ["gendr"])


def test_the_table_name_is_context():
    found = Job(customers={"name": ["Ann"]}, products={"name": ["Tea"]}).match(["customer_name"])
    assert triples(found.accepted) == {("customers", "name", "customer_name")}


def test_a_child_table_does_not_lend_its_parents_name():
    job = Job(order_items={"id": [1]}, invoice_lines={"invoice_id": [1]})
    assert job.match(["order_id", "invoice_line_id"]).accepted == ()


def test_a_prefix_on_every_name_is_ignored():
    source = {"c_name": ["Ann", "Bo"], "c_phone": ["1-2", "3-4"], "c_city": ["Ely", "Hull"]}
    assert len(Job(t=source).match(["name", "phone", "city"]).accepted) == 3
    example = {"shop_city": ["Bath"], "shop_name": ["Cy"], "shop_phone": ["5-6"]}
    plain = {name[2:]: column for name, column in source.items()}
    assert by_example(plain, example) == {name: f"shop_{name}" for name in plain}


def test_given_matches_replace_inference_and_starve_nothing():
    job = Job(a={"age": [1], "years": [2]}, b={"years": [3]})
    found = job.match(["years", "age"], given=[GivenMatch("A", "AGE", "years")])
    assert triples(found.accepted) == {("a", "age", "years"), ("a", "age", "age")}


@pytest.mark.parametrize(
    ("entry", "hint"),
    [
        (("peple", "age", "age"), "Did you mean 'people'"),
        (("people", "aeg", "age"), "No column 'aeg'"),
        (("people", "age", "ages"), "Did you mean 'age'"),
    ],
)
def test_a_wrong_given_match_is_named(entry, hint):
    with pytest.raises(OptionError, match=hint):
        Job(people={"age": [1]}).match(["age"], given=[GivenMatch(*entry)])


def test_roles():
    job = Job(
        orders={"billing_address_id": [1], "shipping_address_id": [1], "city": ["x"]},
        address={"id": [1], "city": ["Leeds"], "country_id": [1]},
        country={"id": [1], "name": ["UK"]},
    )
    roles = {"address": ["billing_address_id", "shipping_address_id"], "country": ["country_id"]}
    target = dict.fromkeys(["billing_city", "shipping_city", "ship_country"])
    target["place"] = Attribute(aliases=["city"], via="shipping_address_id")
    found = {
        m.attribute: (m.table, m.column, m.role) for m in job.match(target, roles=roles).accepted
    }
    assert found == {
        "billing_city": ("address", "city", "billing_address_id"),
        "shipping_city": ("address", "city", "shipping_address_id"),
        "ship_country": ("country", "name", "shipping_address_id"),
        "place": ("address", "city", "shipping_address_id"),
    }
    given = [GivenMatch("address", "city", "billing_city")]
    (again,) = job.match(["billing_city"], roles=roles, given=given).accepted
    assert again.role == "billing_address_id"
    with pytest.raises(OptionError, match="Did you mean 'billing_address_id'"):
        job.match({"city": Attribute(via="biling_address_id")}, roles=roles)


def test_an_example_matches_by_overlap_and_by_distribution():
    towns = [f"town {chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(300)]
    source = {"c1": towns[:200], "c2": normal(170, 9, 1), "c3": normal(70, 12, 2)}
    example = {"mass": normal(70, 12, 3), "home": towns[100:], "stature": normal(170, 9, 4)}
    assert by_example(source, example) == {"c1": "home", "c2": "stature", "c3": "mass"}


def test_flags_and_small_numbers_do_not_match_by_values_alone():
    numbers = random.Random(0)
    source = {"smoker": numbers.choices([0, 1], k=99), "shop_id": numbers.choices(range(9), k=99)}
    example = {"insured": numbers.choices([0, 1], k=98), "ward_id": numbers.choices(range(9), k=98)}
    assert by_example(source, example) == {}


def test_position_counts_only_in_a_table_that_is_renamed_throughout():
    words = {kind: [f"{kind} {n}" for n in "abcdefgh"] for kind in ("oak", "river", "mount")}
    source = {**words, "shop_id": [1, 2] * 4}
    example = dict(zip(["p", "q", "r", "bottega_id"], source.values(), strict=True))
    assert by_example(source, example)["shop_id"] == "bottega_id"
    assert "shop_id" not in by_example(source, {**words, "bottega_id": [1, 2] * 4})


def test_hostile_names_are_only_names():
    name = 'x"; DROP TABLE t; --\n*/ $value'
    values = ["alpha", "beta's", "gamma", "delta"]
    assert by_example({name: values, "value": [1] * 4}, {"select": values}) == {name: "select"}


def test_the_verb_gives_a_sequence_that_other_verbs_take():
    people = {"people": pa.table({"gender": ["F", "M"], "age": [30, 40]})}
    result = fairsql.match(people, {"sex": None, "height": None, "old": "age > 35"})
    assert [(m.table, m.column, m.attribute) for m in result] == [("people", "gender", "sex")]
    assert result.unmatched == ("height",)
    assert result.to_dict()["matches"][0]["evidence"] == "synonyms"
    assert "No column for 'height'" in str(result)
    assert fairsql.match(people, ["sex"], matches=result)[0].given


def test_texts_that_share_no_value_match_by_their_words():
    numbers = random.Random(0)

    def phrases(letters):
        terms = [a + b + c for a in letters for b in letters for c in letters]
        return [" ".join(numbers.sample(terms, 5)) for _ in range(100)]

    source = {"c1": phrases("abcd"), "c2": phrases("efgh")}
    assert by_example(source, {"p": phrases("efgh"), "q": phrases("wxyz")}) == {"c2": "p"}


def test_overlap_is_seen_in_columns_far_longer_than_a_summary():
    codes = [f"K-{n:06}" for n in range(60_000)]
    source = {"c1": codes[40_000:], "c2": codes[:20_000]}
    assert by_example(source, {"p": codes[5_000:25_000]}) == {"c2": "p"}
