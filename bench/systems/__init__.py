"""Brokers as processes on loopback, for the benchmark and the client tests."""
