"""A posterior stored as a small file, to judge later runs against when there is no closed form."""
