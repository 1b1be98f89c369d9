"""Times every command and the Python API, beside the peers that do the same job."""
