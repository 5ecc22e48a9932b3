"""Files: whole or absent, versioned and checksummed."""
