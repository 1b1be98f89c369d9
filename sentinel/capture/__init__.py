"""From bytes to batches of decoded packets."""
