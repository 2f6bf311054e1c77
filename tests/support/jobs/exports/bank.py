"""A bank in which every table counts its own rows from 1, so that any key fits any other."""

from random import Random

from tests.support.databases import Database
from tests.support.jobs.exports.drawing import day, job, table, word


def bank(seed: int = 0) -> Database:
    draw = Random(seed)
    pick, number = draw.choice, draw.randint
    districts = [(n, word(draw), pick("NESW"), number(8000, 13000)) for n in range(1, 21)]
    accounts = [
        (n, number(1, 20), pick(["monthly", "weekly"]), day(draw, 2010, 2014))
        for n in range(1, 201)
    ]
    held = [(a[0], "OWNER") for a in accounts] + [(a[0], "USER") for a in draw.sample(accounts, 45)]
    held.sort()
    people = draw.sample(range(1, len(held) + 1), len(held))
    dispositions = [(n + 1, people[n], *each) for n, each in enumerate(held)]
    clients = [(n, pick("FM"), day(draw, 1940, 1995), number(1, 20)) for n in sorted(people)]
    loans = [
        (n, a[0], day(draw, 2015, 2017), number(5, 900) * 100, pick([12, 24, 36]), pick("ABCD"))
        for n, a in enumerate(draw.sample(accounts, 70), 1)
    ]
    cards = [
        (n, d[0], pick(["junior", "classic", "gold"]), day(draw, 2014, 2018))
        for n, d in enumerate(draw.sample(dispositions, 60), 1)
    ]
    payments = [
        (
            n,
            number(1, 200),
            day(draw, 2014, 2018),
            pick(["in", "out"]),
            *draw.sample(range(9000), 2),
        )
        for n in range(1, 1501)
    ]
    scores = [(n, c, number(300, 850)) for n, c in enumerate(draw.sample(people, len(people)), 1)]
    tables = {
        "district": table("district_id name region average_salary", districts),
        "account": table("account_id district_id frequency date", accounts),
        "client": table("client_id gender birth_date district_id", clients),
        "disp": table("disp_id client_id account_id type", dispositions),
        "loan": table("loan_id account_id date amount duration status", loans),
        "card": table("card_id disp_id type issued", cards),
        "trans": table("trans_id account_id date type amount balance", payments),
        "rating": table("id client_id score", scores),
    }
    return Database("bank", tables)


_OWNERS = "JOIN disp d USING (account_id) JOIN client c USING (client_id) WHERE d.type = 'OWNER'"
_OWNER = {"disp": "type = 'OWNER'"}
_HOLDINGS = "FROM client c JOIN disp d USING (client_id)"
JOBS = [
    job("rated", "gender birth_date score", {},
        "SELECT gender, birth_date, score FROM client JOIN rating USING (client_id)"),
    job("home", "client_id gender region average_salary", {},
        "SELECT client_id, gender, region, average_salary FROM client JOIN district "
        "USING (district_id)"),
    job("home by sex", "gender region score", {},
        "SELECT gender, region, score FROM client JOIN district USING (district_id) "
        "JOIN rating USING (client_id)", sensitive="gender"),
    job("loans", "loan_id duration status frequency region", {},
        "SELECT loan_id, duration, status, frequency, region FROM loan JOIN account "
        "USING (account_id) JOIN district USING (district_id)"),
    job("loans and their amounts", "amount duration status frequency", {},
        "SELECT amount, duration, status, frequency FROM loan JOIN account USING (account_id)"),
    job("loans with balances", "loan_id status", {"mean": "avg(balance)", "n": "count(trans_id)"},
        "SELECT loan_id, status, avg(balance), count(trans_id) FROM loan LEFT JOIN trans "
        "USING (account_id) GROUP BY ALL"),
    job("loans of owners", "loan_id status gender", {},
        f"SELECT loan_id, status, gender FROM loan {_OWNERS}", where=_OWNER, grain="loan"),
    job("loans of owners by sex", "duration status gender", {},
        f"SELECT duration, status, gender FROM loan {_OWNERS}",
        where=_OWNER, sensitive="gender", require="status"),
    job("loans of holders", "loan_id status gender", {},
        "SELECT loan_id, status, gender FROM disp LEFT JOIN loan USING (account_id) "
        "JOIN client USING (client_id)"),
    job("accounts", "account_id frequency",
        {"lent": "sum(loan.amount)", "paid": "sum(trans.amount)"},
        "SELECT account_id, frequency, (SELECT sum(amount) FROM loan l WHERE l.account_id = "
        "a.account_id), (SELECT sum(amount) FROM trans t WHERE t.account_id = a.account_id) "
        "FROM account a"),
    job("holders", "account_id frequency", {"holders": "count(disp_id)", "cards": "count(card_id)"},
        "SELECT account_id, frequency, count(disp_id), count(card_id) FROM account JOIN disp "
        "USING (account_id) LEFT JOIN card USING (disp_id) GROUP BY ALL"),
    job("cards", "card_id issued gender", {"kind": "card.type"},
        f"SELECT card_id, issued, gender, k.type {_HOLDINGS} JOIN card k USING (disp_id)"),
    job("has a card", "client_id gender", {"cards": "count(card_id)"},
        f"SELECT client_id, gender, count(card_id) {_HOLDINGS} LEFT JOIN card USING (disp_id) "
        "GROUP BY ALL"),
    job("balances", "client_id gender", {"mean": "avg(balance)"},
        f"SELECT client_id, gender, avg(balance) {_HOLDINGS} LEFT JOIN trans USING (account_id) "
        "GROUP BY ALL"),
    job("borrowed", "client_id gender", {"borrowed": "sum(loan.amount)"},
        f"SELECT client_id, gender, sum(amount) {_HOLDINGS} LEFT JOIN loan USING (account_id) "
        "GROUP BY ALL"),
    job("two regions", "gender frequency client_region account_region", {},
        f"SELECT gender, frequency, x.region, y.region {_HOLDINGS} JOIN account a USING "
        "(account_id) JOIN district x ON x.district_id = c.district_id JOIN district y ON "
        "y.district_id = a.district_id"),
    job("districts", "region average_salary", {"clients": "count(client_id)"},
        "SELECT any_value(region), any_value(average_salary), count(client_id) FROM district "
        "LEFT JOIN client USING (district_id) GROUP BY district_id"),
]  # fmt: skip
