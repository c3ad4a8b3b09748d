"""What is seen and heard, as arrays and text."""
