"""The command line. Nothing heavy is imported until a command runs."""

from fairsql.cli.commands import main

__all__ = ["main"]
