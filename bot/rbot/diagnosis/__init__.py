"""Why a project misses, what its stages add, and how other pipelines would do."""
