"""GitHub: the event that started a run, and publishing a report to it."""
