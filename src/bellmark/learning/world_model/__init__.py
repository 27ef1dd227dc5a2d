"""The default learner for vectors of numbers, which practises in a model of the world."""
