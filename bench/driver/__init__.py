"""The parts of the benchmark's driver, run.py."""
