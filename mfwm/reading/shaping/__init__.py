"""Makes tables of what has none yet: logs of events, and arrays whose axes are in doubt."""
