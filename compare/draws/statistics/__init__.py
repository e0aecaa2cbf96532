"""The tests, which decide between "agree" and "disagree" at a known false-alarm rate."""
