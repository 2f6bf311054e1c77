"""Meet goals about a model: tune the table on a sample, and check it on people set aside."""
