"""The pictures and motion that the page shows of each finding."""
