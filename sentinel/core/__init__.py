"""What every layer uses: errors, files, kinds of row and findings."""
