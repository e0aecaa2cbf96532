"""For test suites: assertions, retests, snapshots and the pytest plugin."""
