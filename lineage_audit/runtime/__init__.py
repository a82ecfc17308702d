"""What every stage runs on: workers, a cluster, the cache, and isolation from crashes."""
