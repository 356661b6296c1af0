"""Representations of value, Q and advantage functions."""
