"""The rules of `context.txt`, each beside its explanation and fixes."""
