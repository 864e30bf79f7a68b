"""Webhooks in: from a sender's delivery to one TPU per run."""
