"""Many simulated studies, fitted to plan a real one."""
