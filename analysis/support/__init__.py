"""Plumbing that the rest shares: writing results safely, progress bars, threads and worker processes."""
