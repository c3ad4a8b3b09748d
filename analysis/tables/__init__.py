"""Views of the trial table that the models and the regressions both need."""
