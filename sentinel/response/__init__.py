"""From evidence to incidents, and from incidents to decisions."""
