"""Jobs on real schemas, with no hints: each gives the rows of its reference query, or stops."""

import numpy as np
import pytest

from tests.support.databases import database, set_aside, spider_names
from tests.support.jobs.job_outcomes import outcome
from tests.support.jobs.known_jobs import DISTURBANCES, KnownJob, disturbed, jobs_of

DATABASES, JOBS_EACH = 10, 4


def test_the_check_tells_a_wrong_answer_from_a_right_one(data):
    pets = database("pets_1")
    right, other = (job for job in jobs_of(pets) if job.name.startswith("look up"))
    assert outcome(pets, right).verdict == "right"
    assert outcome(pets, KnownJob("swapped", right.target, other.references)).verdict == "wrong"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["f1", "synthea"])
def test_written_jobs_are_right_or_stop_with_advice_that_works(data, name):
    tables = database(name)
    found = {job.name: outcome(tables, job) for job in jobs_of(tables)}
    failed = {job for job, each in found.items() if each.verdict != "right" and not each.advice}
    assert not failed
    assert sum(each.verdict == "right" for each in found.values()) >= len(found) / 2


@pytest.mark.slow
@pytest.mark.parametrize("how", DISTURBANCES)
def test_a_disturbed_database_gives_the_same_answer_or_stops(data, how):
    random = np.random.default_rng([*how.encode()])
    names = [name for name in spider_names() if name not in set_aside()]
    drawn = random.choice(names, DATABASES, replace=False)
    found = {}
    for name in [*drawn, "synthea"]:
        tables, jobs = disturbed(database(str(name)), how, seed=1)
        for at in random.permutation(len(jobs))[:JOBS_EACH]:
            found[name, jobs[at].name] = outcome(tables, jobs[at], follow=False)
    wrong = {job: each.detail for job, each in found.items() if each.verdict == "wrong"}
    assert not wrong, str(wrong)
    # Stopping every job would be no answer.
    assert sum(each.verdict == "right" for each in found.values()) >= len(found) / 2
