"""From tracks to evidence: keys that find candidates, and the weighing of a pair."""
