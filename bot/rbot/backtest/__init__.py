"""What the check would have said of the default branch's last changes."""
