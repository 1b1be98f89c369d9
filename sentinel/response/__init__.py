"""From incidents to decisions: the policy, its guards, and running the actions."""
