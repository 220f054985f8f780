"""A model of which queries the pipeline finds hard, learned from the suite's past scores."""
