"""`wheel-index local`: a whole index on this machine, with sample builds."""
