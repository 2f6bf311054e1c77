"""Made-up people."""

import numpy as np
import pandas as pd
import pyarrow as pa

# Of the applicants.
FEATURES = ["score", "hours", "field"]
FIELDS = ["Care", "Sales", "Trades"]
JOB = {"sensitive": "sex", "label": "hired", "proxy_threshold": None}


def people(rows=3_000, seed=0, gaps=0.0):
    """A third are women. Relationship and height give their sex away."""
    random = np.random.default_rng(seed)
    male = random.random(rows) < 2 / 3
    others = random.choice(["Child", "Single"], rows)
    married = random.random(rows) < 0.6
    columns = {
        "sex": np.where(male, "Male", "Female"),
        "relationship": np.where(married, np.where(male, "Husband", "Wife"), others),
        "height": random.normal(164 + 13 * male, 7).round(),
        "job": random.choice(["Clerk", "Cook", "Nurse", "Smith"], rows),
        "income": np.where(random.random(rows) < 0.2 + 0.2 * male, "high", "low"),
    }
    return pa.table({k: pa.array(v, mask=random.random(rows) < gaps) for k, v in columns.items()})


def numbered(table):
    return table.append_column("person_id", pa.array(np.arange(table.num_rows) + 1_000))


def shoppers(customers=300, orders=3_000):
    """Everyone has a street of their own. The aisle of an order depends on the customer's sex."""
    random = np.random.default_rng(0)
    ids = random.permutation(customers) + 100
    male = np.arange(customers) % 2
    buyer = random.integers(customers, size=orders)
    aisles = np.array(["Dresses", "Books", "Suits"])
    return {
        "customers": pa.table(
            {
                "customer_id": ids,
                "sex": np.where(male, "Male", "Female"),
                "street": [f"Street {number}" for number in ids],
            }
        ),
        "orders": pa.table(
            {
                "order_id": np.arange(orders) + 10_000,
                "customer_id": ids[buyer],
                "aisle": aisles[male[buyer] + random.integers(2, size=orders)],
                "amount": random.integers(20, size=orders) + 12 * male[buyer],
            }
        ),
    }


def applicants(rows=6_000, seed=0):
    """Men have worked more hours, and more often in the trades. Both count toward being hired."""
    random = np.random.default_rng(seed)
    male = random.random(rows) < 0.6
    hours = random.normal(36 + 5 * male, 5).round()
    field = np.digitize(random.normal(male * 0.9, 1), [0, 1])
    score = random.normal(size=rows).round(2)
    odds = 1.6 * score + 0.16 * (hours - 39) + 0.4 * (field - 1) - 0.6
    return pd.DataFrame(
        {
            "sex": np.where(male, "M", "F"),
            "score": score,
            "hours": hours,
            "field": np.array(FIELDS)[field],
            "hired": np.where(random.logistic(size=rows) < odds, "yes", "no"),
        }
    )


def decisions(table, people):
    """Whom a logistic model selects among the people, once it is trained on the table."""
    from sklearn.linear_model import LogisticRegression

    both = pd.concat([table[FEATURES], people[FEATURES]]).dropna(axis=1, how="all")
    rows = pd.get_dummies(both).to_numpy(float)
    model = LogisticRegression(max_iter=1000)
    model.fit(rows[: len(table)], table["hired"] == "yes", sample_weight=table.get("fair_weight"))
    return pd.Series(model.predict(rows[len(table) :]), people.index)


def spread(selected, groups):
    rates = selected.groupby(groups).mean()
    return rates.max() - rates.min()


def postcodes(count, codes, seed=0):
    """People whose postcode gives their group away, since most areas lean far to one side."""
    draw = np.random.default_rng(seed)
    area, lean = draw.integers(codes, size=count), draw.beta(0.5, 0.5, codes)
    columns = {
        "postcode": pa.array([f"P{number:05d}X" for number in range(codes)]).take(area),
        "age": draw.integers(18, 80, count),
        "group": np.where(draw.random(count) < lean[area], "a", "b"),
        "hired": draw.integers(2, size=count),
    }
    return pa.table(columns)
