"""What the commands do with the chain: extract, analyze, watch, inspect, and their work on a cluster."""
