"""The real rig: a PsychoPy window, and Psychtoolbox's keyboard queue and sound, which share one clock."""
