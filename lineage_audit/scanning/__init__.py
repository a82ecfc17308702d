"""From fingerprints to evidence: `search` proposes candidates, and `matching` compares them."""
