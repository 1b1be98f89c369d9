"""From packets to connection rows."""
