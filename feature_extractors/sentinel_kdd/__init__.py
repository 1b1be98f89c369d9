"""The 41 KDD features."""
