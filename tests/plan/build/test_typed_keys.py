"""A key that refers to one of several tables, which another column names."""

from collections import Counter

import pytest

import fairsql
from fairsql.options.advice import followed
from tests.support.jobs.exports.drawing import table
from tests.support.replay import bag

POSTS = [(n, f"post {n % 50}") for n in range(1, 121) if n % 7]
USERS = [(n, n * 3 % 40) for n in range(1, 61) if n % 11]
ABOUT = [("Post", n) for n, _ in POSTS for _ in range(n % 4)] + [("User", n) for n, _ in USERS]


def forum(own_key):
    notes = [(at, kind, n, at % 5) for at, (kind, n) in enumerate(ABOUT, 1)]
    return {
        "posts": table("id title", POSTS),
        "users": table("id karma", USERS),
        "notes": table(f"{own_key} subject_type subject_id stars", notes),
    }


@pytest.mark.parametrize("own_key", ["id", "note_id"])
@pytest.mark.parametrize(
    ("plain", "kind", "entities"), [("title", "Post", POSTS), ("karma", "User", USERS)]
)
def test_only_the_rows_of_the_entities_type_count(own_key, plain, kind, entities):
    options = {"target": {plain: None, "n": "count(stars)"}}
    with pytest.raises(fairsql.JoinError, match=f"only where 'subject_type' is '{kind}'") as stop:
        fairsql.integrate(forum(own_key), **options)
    result = fairsql.integrate(forum(own_key), **followed(options, stop.value.advice[0]))
    assert bag(result) == Counter((value, ABOUT.count((kind, n))) for n, value in entities)


def test_a_type_that_names_no_table_is_no_matter():
    notes = table("post_id post_type stars", [(n, "ab"[n % 2], 1) for _, n in ABOUT])
    result = fairsql.integrate(
        {"posts": table("id title", POSTS), "notes": notes}, {"title": None, "n": "count(stars)"}
    )
    counts = Counter(n for _, n in ABOUT)
    assert bag(result) == Counter((title, counts[n]) for n, title in POSTS)
