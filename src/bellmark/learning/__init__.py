"""Learning by trial and error: one compiled loop, and the parts that it is specialised on."""
