import itertools

import numpy as np
import pyarrow as pa
import pytest

from tests.support.replay import replay


@pytest.fixture
def people():
    """Makes a table with so many rows of each sex, sorted by sex, and ids that no other has."""
    ids = itertools.count()

    def make(**rows):
        sexes = [sex for sex, count in rows.items() for _ in range(count)]
        return pa.table({"id": [next(ids) for _ in sexes], "sex": sexes})

    return make


class Api:
    """A paid service that keeps its own record of what it was asked for and what it sold."""

    def __init__(self, shares, first_id=10**6, stock=None, fails=None, after=0):
        self.shares, self.first_id, self.stock = shares, first_id, stock
        self.fails, self.after = fails, after
        self.requests, self.sold = [], []
        self._random = np.random.default_rng(first_id)

    def __call__(self, n):
        if self.fails and len(self.sold) >= self.after:
            raise self.fails
        self.requests.append(n)
        n = n if self.stock is None else min(n, self.stock - len(self.sold))
        sexes = self._random.choice(list(self.shares), n, p=list(self.shares.values())).tolist()
        ids = itertools.count(self.first_id + len(self.sold))
        rows = [{"id": next(ids), "sex": sex} for sex in sexes]
        self.sold += rows
        return rows

    @property
    def ids(self):
        return sorted(row["id"] for row in self.sold)


@pytest.fixture
def api():
    return Api


@pytest.fixture
def replayed(tmp_path):
    """Saves a result, and runs its script in a plain connection."""
    folders = (tmp_path / f"saved {n}" for n in itertools.count())

    def run(result):
        return replay(result, next(folders))

    return run
