"""Models: their files, scoring and explaining."""
