"""The only door to Google. Its resource kinds, states and message types stay inside this package."""
