"""Filtering, solving, locking, exporting and installing dependencies."""
