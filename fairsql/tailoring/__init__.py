"""Collect given counts of each group from sources with prices, at the least cost."""

from fairsql.tailoring.policies.optimum import expected_cost

__all__ = ["expected_cost"]
