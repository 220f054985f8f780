"""Production traffic, analysed."""
