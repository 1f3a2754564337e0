"""What every stage shares: errors, hashes, files, caches and options."""
