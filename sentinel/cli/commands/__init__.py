"""One module for each command. Each has an `app`, and imports heavy libraries only when it runs."""
