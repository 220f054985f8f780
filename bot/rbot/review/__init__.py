"""A change with both of its sides retrieved: what every section of a report reads."""
