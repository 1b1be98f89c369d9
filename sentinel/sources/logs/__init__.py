"""From a source plugin's records to connection rows: checked, joined, sorted and completed."""
