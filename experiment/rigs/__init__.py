"""The computer as the engine sees it: a clock, a screen, keys and a speaker, real or virtual."""
