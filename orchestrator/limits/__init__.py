"""What a user may ask for: their own limits, the offers and the defaults."""
