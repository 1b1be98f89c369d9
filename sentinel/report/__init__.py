"""Self-contained HTML pages for `analyze --report` and `evaluate --report`."""
