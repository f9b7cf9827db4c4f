#!/bin/bash
# Runs the kernel suites on one node. Compute nodes have no network, so fill the cache on the login node first:
#
#     gfxforge test --prefix PREFIX --fetch-only
#     sbatch --partition=PARTITION --account=ACCOUNT test.sbatch PREFIX [more options of gfxforge test]
#
# The job's exit status is that of `gfxforge test`; the reports are in test-report/JOB.
#
#SBATCH --job-name=gfxforge-test
#SBATCH --nodes=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --gres=gpu:1
#SBATCH --time=60
#SBATCH --no-requeue
set -euo pipefail

prefix=${1:?give the environment to test: sbatch test.sbatch PREFIX}
shift

# MIOpen's SQLite files fail or deadlock on a network file system.
cache=$(mktemp -d -p "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}" miopen-XXXXXX)
trap 'rm -rf "$cache"' EXIT
export MIOPEN_USER_DB_PATH=$cache MIOPEN_CUSTOM_CACHE_DIR=$cache

gfxforge test --prefix "$prefix" --require hardware --output "test-report/$SLURM_JOB_ID" "$@"
