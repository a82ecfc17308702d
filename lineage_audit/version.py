__version__ = "0.5.0"

# Raise this when a fingerprint's packed form changes, or when the same video would decode to other frames.
# A change to one signal raises that signal's own version. It names the cache's file. Indexes of every earlier
# version must still unpack and compare.
FINGERPRINT_VERSION = 3
