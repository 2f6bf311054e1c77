import pytest

from fairsql.discovery.names.words import stems, tokens


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Prénom", "prenom"),
        ("Pre\u0301nom", "prenom"),
        ("ÂgeÉlève", "age eleve"),
        ("Straße_Nr.", "strasse nr"),
        ("ΌνομαΠελάτη", "ονομα πελατη"),
        ("जन्म_तिथि", "जन्म तिथि"),
        ("顧客ID", "顧客 id"),
        ("データ", "データ"),
        ("HTTPStatusCode", "http status code"),
        ("BPXSY1", "bpxsy 1"),
        ("order #", "order number"),
    ],
)
def test_a_name_splits_into_words_in_any_script(name, expected):
    assert tokens(name) == tuple(expected.split())


def test_plurals_become_singular():
    plural = "IDs categories addresses boxes statuses people movies analysis"
    assert " ".join(stems(plural)) == "id category address box status person movie analysis"
