"""Finding what exists at Google and belongs to no TPU, and adopting it."""
