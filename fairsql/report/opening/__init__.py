"""What a report and a printed result say first."""
