"""A project's production traces: storing them, analysing them, and turning them into tests."""
