"""Production traces: their model, their file format and the formats that they are imported from.

The recorder imports `model`, `results`, `spans`, `privacy` and `lines`, so those use only the
standard library.
"""
