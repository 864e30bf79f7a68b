"""The Cloud TPU API. Google's types stay inside this package."""
