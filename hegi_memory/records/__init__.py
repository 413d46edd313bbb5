"""The rows through which the stages hand work to each other."""
