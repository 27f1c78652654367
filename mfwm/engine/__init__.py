"""Runs Stan: toolchain, worker, queue. The only importer of cmdstanpy."""
