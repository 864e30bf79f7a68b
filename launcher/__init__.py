"""The wiring: the commands that start the service's parts, and those that look after an installation."""
