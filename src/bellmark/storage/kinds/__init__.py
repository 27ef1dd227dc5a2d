"""What the saved format calls each class and its parts. No name here may ever change."""
