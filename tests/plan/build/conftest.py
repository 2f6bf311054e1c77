import pytest

import fairsql
from fairsql.options.advice import as_typed, followed
from tests.support.replay import bag


@pytest.fixture
def ways_out():
    """Expects a stop, and gives the rows that each piece of its advice leads to."""

    def follow(sources, target, cause, **options):
        options["target"] = target
        with pytest.raises(fairsql.JoinError, match=cause) as stopped:
            fairsql.integrate(sources, **options)
        assert as_typed(stopped.value.advice) in str(stopped.value)
        return [
            bag(fairsql.integrate(sources, **followed(options, a))) for a in stopped.value.advice
        ]

    return follow
