"""Plots of labelled data. Importing this package loads matplotlib, so import it on first use."""
