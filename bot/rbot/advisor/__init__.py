"""The Advisor on a real project, and the scheduled job."""
