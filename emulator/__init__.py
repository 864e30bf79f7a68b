"""The server side of the Cloud TPU API. `emulator.cloud.Cloud` is the place to start reading."""
