"""What production traces show: suspected failures, hotspots, drift, and gaps in the suite."""
