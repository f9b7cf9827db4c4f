"""What is known of a CUDA extension before it is built, and the recipe that builds it."""
