"""Collect the groups that you lack, at the least cost."""
