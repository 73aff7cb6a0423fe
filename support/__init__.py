"""What tests, benchmarks and scripts share. It is not part of the package."""
