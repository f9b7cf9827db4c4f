"""What every job uses: errors, files, documents, paths, subprocesses, progress, findings and Slurm."""
