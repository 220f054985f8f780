"""The code that the user's interpreter runs: Python 3.8, the standard library, relative imports."""
