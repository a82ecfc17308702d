"""Second stage: for each window of each test view, a short list of train views worth verifying.

Train is cut into shards. Each key of a test view finds its nearest keys in every shard, the nearest of all
those are kept, and they vote for their views.
"""
