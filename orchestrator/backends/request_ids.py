"""The ids by which Google recognises a repeated call."""

import uuid


def request_id(key: str) -> str:
    """The same for the same key. It is marked as a UUID of version 4, which the TPU API asks for."""
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_URL, key).bytes, version=4))
