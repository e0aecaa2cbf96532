"""What is said of a run: its faults in words, the health of its chains, and the cure."""
