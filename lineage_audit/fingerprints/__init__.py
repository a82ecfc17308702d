"""Reads a dataset into fingerprints, and stores them in the cache and in index files."""
