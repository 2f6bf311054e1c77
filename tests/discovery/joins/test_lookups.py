"""Many-to-one joins, in several styles of naming."""

import pytest


def ids(n, start=1):
    return list(range(start, start + n))


def test_rails_names(infer, draw):
    found = infer(
        {
            "users": {"id": ids(40), "name": [f"u{n}" for n in ids(40)], "age": draw(ids(40), 40)},
            "categories": {"id": ids(5), "parent_id": [None, 1, 1, 2, 2]},
            "products": {"id": ids(40), "category_id": draw(ids(5), 40)},
            "orders": {"id": ids(90), "user_id": draw(ids(40), 90), "total": draw(ids(40), 90)},
            "order_items": {
                "id": ids(200),
                "order_id": draw(ids(90), 200),
                "product_id": draw(ids(40), 200),
                "quantity": draw(ids(5), 200),
            },
            "posts": {"id": ids(30), "author_id": draw(ids(40), 30)},
            "profiles": {"id": ids(40), "user_id": ids(40)[::-1], "bio": draw("xyz", 40)},
        }
    )
    assert found.lookups == {
        "categories.parent_id -> categories.id",
        "products.category_id -> categories.id",
        "orders.user_id -> users.id",
        "order_items.order_id -> orders.id",
        "order_items.product_id -> products.id",
        "posts.author_id -> users.id",
        "profiles.user_id -> users.id",
    }
    assert (found.links, found.doubts) == ([], [])


def test_prefixed_names(infer, draw):
    supplies = [(part, 1 + (part + n) % 10) for part in ids(30) for n in range(3)]
    sold = draw(supplies, 300)
    found = infer(
        {
            "nation": {"n_nationkey": ids(25, 0), "n_name": [f"N{n}" for n in ids(25)]},
            "customer": {"c_custkey": ids(50), "c_nationkey": draw(range(25), 50)},
            "supplier": {"s_suppkey": ids(10), "s_nationkey": ids(10, 3)},
            "part": {"p_partkey": ids(30), "p_size": draw(ids(25), 30)},
            "partsupp": {
                "ps_partkey": [part for part, _ in supplies],
                "ps_suppkey": [supplier for _, supplier in supplies],
            },
            "orders": {"o_orderkey": ids(100), "o_custkey": draw(ids(50), 100)},
            "lineitem": {
                "l_orderkey": ids(100) * 3,
                "l_partkey": [part for part, _ in sold],
                "l_suppkey": [supplier for _, supplier in sold],
                "l_linenumber": sorted(ids(3) * 100),
            },
        }
    )
    assert found.lookups == {
        "customer.c_nationkey -> nation.n_nationkey",
        "supplier.s_nationkey -> nation.n_nationkey",
        "partsupp.ps_partkey -> part.p_partkey",
        "partsupp.ps_suppkey -> supplier.s_suppkey",
        "orders.o_custkey -> customer.c_custkey",
        "lineitem.l_orderkey -> orders.o_orderkey",
        "lineitem.l_partkey -> part.p_partkey",
        "lineitem.l_suppkey -> supplier.s_suppkey",
        "lineitem.(l_partkey, l_suppkey) -> partsupp.(ps_partkey, ps_suppkey)",
    }
    assert (found.links, found.doubts) == ([], [])


def test_names_without_a_suffix_and_two_roles(infer, draw):
    airports = ["AMS", "BOS", "CDG", "DEN", "EWR", "FRA"]
    found = infer(
        {
            "airports": {"iata": airports, "height": [3, 6, 119, 1655, 6, 111]},
            "carriers": {"id": ids(4), "founded": [1919, 1926, 1933, 1926]},
            "teams": {"id": ids(9), "size": draw(ids(3), 9)},
            "flights": {
                "origin": draw(airports, 80),
                "dest": draw(airports, 80),
                "carrier": draw(ids(4), 80),
                "ground_team": draw(ids(9), 80),
                "total_teams": draw(ids(9), 80),
                "stops": draw(ids(4), 80),
            },
        }
    )
    assert found.lookups == {
        "flights.origin -> airports.iata",
        "flights.dest -> airports.iata",
        "flights.carrier -> carriers.id",
        "flights.ground_team -> teams.id",
    }


def test_abbreviations_and_a_manager(infer, draw):
    staff = ids(30, 7300)
    found = infer(
        {
            "department": {"id": [10, 20, 30, 40], "floor": [1, 1, 2, 3]},
            "emp": {"empno": staff, "mgr": draw(staff[:4], 30), "deptno": draw([10, 20, 30], 30)},
        }
    )
    assert found.lookups == {"emp.mgr -> emp.empno", "emp.deptno -> department.id"}


def test_a_second_key_is_joined_or_kept_as_a_fallback(infer, draw):
    buyers = draw(range(30), 90)
    users = {"user_id": ids(30, 0), "email": [f"u{n}@example.org" for n in range(30)]}
    orders = {"email": [users["email"][n] for n in buyers], "total": draw(ids(9), 90)}
    assert infer({"users": users, "orders": orders}).lookups == {"orders.email -> users.email"}
    found = infer({"users": users, "orders": orders | {"user_id": buyers}})
    assert found.lookups == {"orders.user_id -> users.user_id"}
    assert [join.columns for join in found.relations.fallbacks] == [("email",)]


@pytest.mark.parametrize(
    ("parent", "child", "form", "overlap"),
    [
        (["00123", "00124", "00125"], [123, 123, 125], "number", 1),
        ([123, 124, 125], [123.0, 123.0, 125.0], "number", 1),
        (["00123", "00124", "X9"], [123, 123, 124], "unpadded", 1),
        (["0123", "123", "124"], [123, 123, 124], "text", 1),
        (["1", "2", "9" * 30], [1, 1, 7], "text", 0.5),
        (["00123", "00124", "00125"], ["123", "123", "125"], "number", 1),
    ],
)
def test_keys_of_other_types(infer, parent, child, form, overlap):
    found = infer({"shops": {"shop_id": parent}, "sales": {"shop_id": child, "sum": [5, 5, 6]}})
    assert [(join.forms, join.overlap) for join in found.relations.lookups] == [((form,), overlap)]


def test_identifiers_with_other_names_are_merged_on_their_values(infer, draw):
    numbers = sorted(set(draw(range(10_000, 99_000), 60)))
    n = len(numbers)
    people = {"patient_id": [f"{number:07}" for number in numbers], "sex": draw("FM", n)}
    found = infer({"a": people, "b": {"subject_no": numbers[5:], "pay": draw(ids(9), n - 5)}})
    assert [(link.key.columns, link.forms) for link in found.links] == [
        (("subject_no",), ("number",))
    ]


def test_two_counters_with_other_names_are_a_question_not_a_join(infer, draw):
    found = infer({"a": {"shop_id": ids(30)}, "b": {"zone_id": draw(ids(30), 300)}})
    assert not found.lookups
    assert "joins=[('b', 'zone_id', 'a', 'shop_id', 'lookup')]" in found.doubts[0]


def test_every_piece_of_a_lookup_is_joined_from_every_piece_of_a_child(infer, draw):
    found = infer(
        {
            "low": {"city_id": ids(10), "size": draw(ids(3), 10)},
            "high": {"city_id": ids(10, 11), "size": draw(ids(3), 10)},
            "rain": {"city_id": ids(20), "mm": draw(ids(3), 20)},
            "may": {"city_id": draw(ids(20), 60), "sum": draw(ids(9), 60)},
            # Too short to repeat a city, which does not make it a table of cities.
            "june": {"city_id": [1, 4, 7], "sum": [3, 3, 5]},
        }
    )
    assert found.sets == {"high low rain", "may", "june"}
    pairs = [("may", "low"), ("may", "high"), ("may", "rain"), ("june", "low"), ("june", "rain")]
    assert found.lookups == {f"{child}.city_id -> {piece}.city_id" for child, piece in pairs}


def test_pieces_of_a_table_keyed_id(infer, draw):
    found = infer(
        {
            "users_1": {"id": ids(10), "sex": draw("FM", 10)},
            "users_2": {"id": ids(10, 11), "sex": draw("FM", 10)},
            "orders": {"id": ids(70), "user_id": draw(ids(20), 70)},
        }
    )
    assert found.lookups == {"orders.user_id -> users_1.id", "orders.user_id -> users_2.id"}
    assert found.sets == {"users_1", "users_2", "orders"}


def test_each_site_looks_up_its_own_people(infer, draw):
    def people():
        return {"patient_id": ids(60), "sex": draw("FM", 60), "age": draw(ids(80), 60)}

    sites = {"north_people": people(), "south_people": people()}
    visits = {"patient_id": draw(ids(60), 200)}
    found = infer(sites | {"south_visits": visits})
    assert found.lookups == {"south_visits.patient_id -> south_people.patient_id"}
    found = infer(sites | {"visits": visits})
    assert not found.lookups and "equally well" in found.doubts[0]


def test_a_unique_foreign_key_is_a_lookup(infer, draw):
    found = infer(
        {
            "address": {"address_id": ids(30), "city": draw("ABC", 30)},
            "customer": {"customer_id": ids(20), "address_id": ids(20, 5)},
        }
    )
    assert (found.sets, found.lookups) == (
        {"address", "customer"},
        {"customer.address_id -> address.address_id"},
    )
    assert found.relations.lookups[0].one_to_one


def test_any_name_passes_through(infer, draw):
    key, table = 'the "id"; --\n$x id', "fairsql holders"
    parent = {key: ids(9), "mark": draw("ab", 9), "part0": draw("ab", 9)}
    found = infer({table: parent, "own": parent, "signatures": {key: draw(ids(9), 40)}})
    assert found.sets == {"fairsql holders own", "signatures"}
    assert {join.ref_table for join in found.relations.lookups} == {table, "own"}


def test_a_measure_that_is_unique_by_accident_is_no_lookup(infer):
    short = {"age": [30, 41, 52, 67], "sex": list("FMFM"), "pulse": [60, 70, 70, 80]}
    long = {"age": [30, 30, 41, 41, 52], "sex": list("MFMFM"), "pay": [1, 2, 2, 3, 1]}
    found = infer({"short": short, "long": long})
    assert (found.sets, found.lookups) == ({"short", "long"}, set())


def test_natural_keys_are_looked_up_wherever_their_column_stands(infer, draw):
    found = infer(
        {
            "people": {"region": draw(["n", "s", "e"], 50), "year": draw(ids(4, 2001), 50)},
            "a": {"income": [1.5, 2.5, 2.5], "region": ["n", "s", "e"]},
            "b": {"inflation": [1.5, 2.5, 2.5, 0.5], "year": ids(4, 2001)},
        }
    )
    assert found.lookups == {"people.region -> a.region", "people.year -> b.year"}
