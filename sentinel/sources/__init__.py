"""Tells what an input is, and turns it into batches of rows."""
