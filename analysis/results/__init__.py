"""What a session or a study shows, worked out as tables. The reports only render these."""
