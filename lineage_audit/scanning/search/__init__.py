"""Second stage: for each window of each test view, a short list of train views worth verifying.

Keys are derived into piles, one kind to a pile. Each pile of train's becomes a shelf, on which each key of a
test view finds its nearest keys. The nearest over all shelves are kept, and they vote for their views.
"""
