"""From stored bytes to frames. The only code that decodes."""
