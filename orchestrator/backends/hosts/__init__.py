"""What runs on a TPU's hosts."""
