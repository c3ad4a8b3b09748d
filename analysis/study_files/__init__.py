"""The files that are made from a study's journals: its BIDS tables, its session reports, and exports."""
