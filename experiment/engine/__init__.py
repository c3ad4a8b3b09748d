"""Showing trials and recording them. Nothing here knows a particular task or condition."""
