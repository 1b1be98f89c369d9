"""From an incident back to its packets: `sentinel inspect`."""
