"""Where a pipeline loses answers: each miss's cause, each stage's part, and the bottleneck."""
