"""kalku's worker for Python. docs/python.md describes how it works."""
