"""``arena check``: the faults to find before voters come."""
