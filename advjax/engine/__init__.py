"""Runs any `Task` fast. Knows protocols, and no particular environment or learner."""
