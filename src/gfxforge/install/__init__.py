"""What is made from a lock: a prefix, another tool's file, or one archive."""
