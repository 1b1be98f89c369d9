"""`sentinel watch`: a session that is the same for every source, and the loop of each source."""
