"""Rebuilds the starter model and its seed table: `python -m scripts.starter`."""
