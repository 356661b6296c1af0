"""Where transitions come from, and how their actions are chosen."""
