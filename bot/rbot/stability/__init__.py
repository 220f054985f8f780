"""The report's sections on noise, store drift and latency."""
