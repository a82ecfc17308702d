"""The splits that a dataset declares, and the sides of a scan that they make."""
