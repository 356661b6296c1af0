"""What every other package builds on: components, spaces, transitions and time."""
