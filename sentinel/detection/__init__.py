"""From scored rows to evidence and incidents."""
