"""What runs on a TPU's hosts, and what they report back."""
