"""The benchmark. Start it with bench/run."""
