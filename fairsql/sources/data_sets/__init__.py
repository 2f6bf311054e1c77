"""Many files that are one table: part files and partitioned folders."""
