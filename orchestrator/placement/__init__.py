"""Where and when to ask for hardware, shared by all requests."""
