"""Made-up people, a third of them women, whose relationship and height give their sex away."""

import numpy as np
import pyarrow as pa


def people(rows=3_000, seed=0, gaps=0.0):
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
