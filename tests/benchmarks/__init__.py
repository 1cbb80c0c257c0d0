"""What `make bench` runs. Each `bench_*` module has a `measure()` that yields Figures."""
