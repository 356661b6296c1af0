"""Joins an environment and a learner, runs them, and labels what comes out."""
