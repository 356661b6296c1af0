"""The tables and figures of Baird (1993)."""
