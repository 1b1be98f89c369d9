"""Maintainers' scripts. They are no part of the installed package."""
