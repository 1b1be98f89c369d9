"""The papers' tables, reproduced. See __main__.py."""
