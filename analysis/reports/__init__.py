"""Pages that render results. Nothing here computes one."""
