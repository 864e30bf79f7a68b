"""The requests and replies of the REST API, shared by the service and its clients."""
