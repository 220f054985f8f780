"""Finding the cause of a change: its axes, and replays of their mixes."""
