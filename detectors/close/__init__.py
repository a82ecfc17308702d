"""The close look: decides from the pixels whether two shots are the same footage."""
