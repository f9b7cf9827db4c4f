"""Runs kernel suites, here or on Slurm, and reports what they showed."""
