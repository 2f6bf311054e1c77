"""Stops for a plan that rests on a join which may be wrong, or on the lack of one."""
