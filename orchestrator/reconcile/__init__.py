"""The tasks that call Google, to make it agree with the database."""
