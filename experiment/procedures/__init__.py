"""What each built-in condition shows, plays and asks. Its settings and schedule are in conditions/."""
