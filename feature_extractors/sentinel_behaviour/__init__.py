"""Per-source and per-target behaviour."""
