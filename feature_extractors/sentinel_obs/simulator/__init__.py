"""An OBS network under BHP flooding, on SimPy. Times are the network's own seconds."""
