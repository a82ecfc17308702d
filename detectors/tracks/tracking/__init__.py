"""From pixels to tracks: background, blobs, links and outlines, in that order."""
