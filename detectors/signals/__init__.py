"""What is kept of a view: one signal a module."""
