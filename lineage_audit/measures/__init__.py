"""The estimates, tables and charts that several commands share."""
