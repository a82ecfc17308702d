"""Files that are not on a local disk as they are: at an address, or inside an archive."""
