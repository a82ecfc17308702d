"""Lists and annotation files: what their rows say, where the files that they name are, and their clips."""
