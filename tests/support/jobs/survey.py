"""A survey whose gaps are scattered, so that its rows have hundreds of patterns of NULLs."""

import numpy as np
import pyarrow as pa

PUBLISHED = {"sensitive": "sex", "shares": {"F": 0.5}, "method": "published", "max_plans": 1}


def patchy_survey(rows=500):
    draw = np.random.default_rng(0)
    kinds = [[1, 2, 3], ["agree", "disagree"], [0.5, -2.25], [True, False]]
    answers = {
        f"q{number}": pa.array(draw.choice(kinds[number % 4], rows), mask=draw.random(rows) < 0.3)
        for number in range(11)
    }
    return pa.table({"sex": draw.choice(["F", "M", "M"], rows), **answers})
