"""The expected total reward, discounted or not. Other criteria build on it."""
