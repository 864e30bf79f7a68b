"""The console. Its pages call the same functions as the API, and hold no rules."""
