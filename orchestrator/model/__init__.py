"""Plain values that every other package shares. Nothing here reads a clock, a file or the network."""
