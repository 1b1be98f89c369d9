"""The one chain, from a source's rows to incidents."""
