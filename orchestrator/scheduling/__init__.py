"""What starts work: the tick, the periodic tasks, and the table of all tasks."""
