"""Readers of documents that are not plain text: PDF, Office files, notebooks and tables."""
