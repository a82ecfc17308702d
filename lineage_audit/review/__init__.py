"""`lineage-audit review`: a report's page on loopback, with the real clips and a file of decisions."""
