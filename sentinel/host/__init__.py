"""The plugin host: contracts, hooks, the registry and settings."""
