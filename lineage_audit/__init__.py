"""Find test videos that show an event which is already in the training set."""
