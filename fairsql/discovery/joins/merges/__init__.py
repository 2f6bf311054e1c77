"""Whether tables that share an identifier describe the same entities, and if not, what else."""
