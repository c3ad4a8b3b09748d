"""What will happen in a session, and how it is written down. Pure data."""
