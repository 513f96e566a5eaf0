"""Runs an experiment as SLURM jobs."""
