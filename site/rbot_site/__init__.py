"""Reports and history as static HTML."""
