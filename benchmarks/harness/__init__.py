"""Builds workloads, runs them on a VM and on HotSpot, and compares the two."""
