"""Running an installation: alarms, liveness, backups and retention."""
