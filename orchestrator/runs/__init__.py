"""Runs: commands on the hosts of a TPU, with their code, secrets and logs."""
