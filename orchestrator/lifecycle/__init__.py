"""The life of one TPU: pure rules, and the two tasks that feed them."""
