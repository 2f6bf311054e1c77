"""The ledger's steps for each clause."""
