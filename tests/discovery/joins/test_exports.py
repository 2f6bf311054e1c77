"""What real exports have: lost rows, absent tables, prefixed names and keys that say nothing."""

import random


def ids(n, start=1):
    return list(range(start, start + n))


def with_gaps(n, end, seed=0):
    return sorted(random.Random(seed).sample(ids(end), n))


def sure(found):
    return {f"{j.key} -> {j.ref}" for j in found.relations.lookups if j.score >= 0.8}


def test_counts_that_lost_rows_are_no_parts_of_one_count(infer, draw):
    ends = {"badges": (300, 340), "rooms": (200, 600), "pumps": (700, 800)}
    tables = {
        name: {"id": with_gaps(n, end, n), f"{name}_kind": draw("abc", n)}
        for name, (n, end) in ends.items()
    }
    assert infer(tables).links == []


def test_an_entity_id_in_every_table_is_each_tables_own(infer, draw):
    found = infer(
        {
            "client_entity": {"entity_id": ids(60), "sex": draw("FM", 60)},
            "purchase": {"entity_id": ids(200), "client_id": draw(ids(60), 200)},
        }
    )
    assert (found.links, found.doubts) == ([], [])
    assert found.lookups == {"purchase.client_id -> client_entity.entity_id"}


def test_a_prefix_on_a_tables_name_hides_no_join(infer, draw):
    found = infer(
        {
            "app_user": {"id": ids(200), "sex": draw("FM", 200)},
            "app_user_login": {"id": ids(900), "user_id": draw(ids(200), 900)},
            "shop_basket": {"id": ids(300), "user_id": draw(ids(200), 300)},
        }
    )
    assert (found.links, found.doubts) == ([], [])
    assert sure(found) == {f"{t}.user_id -> app_user.id" for t in ("app_user_login", "shop_basket")}


def test_the_key_of_an_absent_table_is_not_surely_that_of_a_like_name(infer, draw):
    found = infer(
        {
            "orders": {"order_id": ids(40), "total": draw(range(9), 40)},
            "parcels": {"parcel_id": ids(90), "order_item_id": draw(ids(40), 90)},
        }
    )
    assert sure(found) == set()


def test_a_role_that_covers_a_count_is_asked_about_beside_another_route(infer, draw):
    found = infer(
        {
            "doctors": {"id": ids(47), "sex": draw("FM", 47)},
            "wards": {"id": ids(9), "doctor_id": draw(ids(47), 9)},
            "stays": {"id": ids(800), "ward_id": draw(ids(9), 800), "seen_id": draw(ids(47), 800)},
        }
    )
    assert any("('stays', 'seen_id', 'doctors', 'id', 'lookup')" in each for each in found.doubts)


def test_a_subtype_is_joined_or_asked_about_beside_another_route(infer, draw):
    people = with_gaps(400, 2000)
    pupils = sorted(random.Random(1).sample(people, 300))
    found = infer(
        {
            "person": {"person_id": people, "sex": draw("FM", 400)},
            "clerk": {"clerk_id": ids(20), "person_id": draw(people[:15], 20)},
            "pupil": {"pupil_id": pupils, "clerk_id": draw(ids(20), 300)},
            "marks": {"pupil_id": draw(pupils, 900), "mark": draw("ABC", 900)},
        }
    )
    between = [*found.links, *found.relations.lookups]
    pairs = [{j.table, j.ref_table} for j in between]
    assert {"pupil", "person"} in [*pairs, *(set(d.tables) for d in found.relations.doubts)]


def test_a_part_of_a_shared_composite_key_is_no_sloppy_identifier(infer, draw):
    pupils = ids(300, 5000) + ids(4, 5000)
    courses = ["A"] * 150 + ["B"] * 154
    found = infer(
        {
            "enrolled": {"course_code": courses, "pupil_id": pupils, "sex": draw("FM", 304)},
            "exams": {"exam_id": ids(6), "course_code": [*"AB"] * 3},
            "marks": {"exam_id": draw(ids(6), 900), "pupil_id": draw(pupils, 900)},
        }
    )
    assert (found.keys["enrolled"], found.doubts) == (("course_code", "pupil_id"), [])


def test_sites_named_by_a_letter_keep_their_own_children(infer, draw):
    tables, n = {}, 120
    for site in "ab":
        tables[f"plant_{site}_staff"] = {"emp_id": ids(n), "age": draw(range(18, 66), n)}
        tables[f"plant_{site}_leave"] = {"emp_id": draw(ids(n), 400), "days": draw(range(9), 400)}
    assert sure(infer(tables)) == {
        f"plant_{site}_leave.emp_id -> plant_{site}_staff.emp_id" for site in "ab"
    }


def test_random_codes_find_their_key_among_many_tables_of_them(infer, draw):
    generator = random.Random(3)

    def codes(n):
        return [generator.randbytes(12).hex() for _ in range(n)]

    tables = {name: {f"{name}_key": codes(300)} for name in "abcdefghijklmn"}
    tables["y"] = {"y_key": codes(25)}
    tables["z"] = {"payer": draw(tables["y"]["y_key"], 200), "sum": draw(range(9), 200)}
    assert sure(infer(tables)) == {"z.payer -> y.y_key"}


def test_a_row_number_hides_no_key_among_prefixed_columns(infer, draw):
    pairs = random.Random(4).sample([(a, b) for a in ids(40) for b in ids(9)], 120)
    sold = draw(pairs, 700)

    def table(prefix, rows):
        parts, makers = map(list, zip(*rows, strict=True))
        return {"row_id": ids(len(rows)), f"{prefix}_partkey": parts, f"{prefix}_makerkey": makers}

    offers = table("of", pairs) | {"of_cost": draw(range(9), 120)}
    found = infer({"offers": offers, "sales": table("s", sold) | {"s_tax": draw(range(9), 700)}})
    assert found.lookups == {"sales.(s_makerkey, s_partkey) -> offers.(of_makerkey, of_partkey)"}
