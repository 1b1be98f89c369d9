"""Runs the extractors on rows."""
