"""Optimal answers, to measure learners against."""
