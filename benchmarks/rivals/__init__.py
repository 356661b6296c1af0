"""Other ways to compute the same things, as yardsticks. None of them imports advjax."""
