"""The rules of one TPU's life. They touch no clock, database or network. Start with `decide.py`."""
