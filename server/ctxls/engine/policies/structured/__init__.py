"""Clearhead's contract: publish at each boundary, and take an edit only with a publication."""
