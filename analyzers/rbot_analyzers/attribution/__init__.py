"""Which part of a change moved a metric, from replays of mixes of the base and the head."""
