"""Accounts whose payments are fractions of every size and sign."""

import numpy as np
import pyarrow as pa

SUMS = {
    "account_id": None,
    "total": "sum(amount)",
    "mean": "avg(amount)",
    "by_card": "sum(amount) FILTER (WHERE is_card)",
    "third": "avg(amount / 3) FILTER (WHERE NOT is_card)",
}
# The powers of ten that an account's payments span. Further accounts have no payment.
ORDINARY = [(-2, 9.9), (0, 1), (9, 9.9), (-2, -1)]
SPANS = [*ORDINARY, (-20, 20), (-320, -300), (290, 300), (-5, -3), (9, 11)]


def payments(each=40):
    draw = np.random.default_rng(0)
    sizes = np.concatenate([10 ** draw.uniform(low, high, each) for low, high in SPANS])
    amounts = sizes * draw.choice([-1, 1], len(sizes))
    return {
        "accounts": pa.table({"account_id": range(len(SPANS) + 1)}),
        "payments": pa.table(
            {
                "account_id": np.repeat(range(len(SPANS)), each),
                "amount": pa.array(amounts, mask=draw.random(len(sizes)) < 0.1),
                "is_card": draw.random(len(sizes)) < 0.5,
            }
        ),
    }
