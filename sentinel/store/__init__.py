"""Nodes, the allow list and the audit trail, on disk."""
