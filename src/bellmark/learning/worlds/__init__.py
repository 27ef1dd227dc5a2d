"""What a learner acts in. Only a world sees the problem; the learner gets samples."""
