"""From a comparison to the parts of the report that every check has."""
