"""The verdict on draws. It knows no family by name; docs/verdict.md gives the method."""
