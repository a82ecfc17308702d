__version__ = "0.3.0"

# Raise this whenever the same video would give another fingerprint. It names the cache's file. Indexes of
# every earlier version must still unpack and compare: 1 differs only in the last digits of its tracks.
FINGERPRINT_VERSION = 2
