"""An archive of captures, spread over Dask workers that see the same files."""
