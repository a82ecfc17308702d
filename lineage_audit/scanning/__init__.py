"""The stages of a scan. `run` calls them in order: fingerprinting, retrieval, verification, judging."""
