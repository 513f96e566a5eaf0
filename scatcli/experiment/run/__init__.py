"""One run: search, train, score. `evaluate.py` goes through them in that order."""
