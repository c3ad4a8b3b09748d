"""What a session means: tables, exclusions, models, fits, regressions, piloting and reports."""
