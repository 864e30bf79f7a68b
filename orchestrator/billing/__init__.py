"""List prices, and estimates of what has been spent."""
