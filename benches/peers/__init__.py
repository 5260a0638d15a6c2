"""The other tools that the benchmarks compare with."""
