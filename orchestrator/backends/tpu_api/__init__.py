"""The Cloud TPU API: nodes, queued resources and v1 nodes."""
