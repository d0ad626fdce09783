"""What a review is given, and what its findings come to."""
