"""Verdicts and incidents for captures and tables. Nothing here ever blocks."""
