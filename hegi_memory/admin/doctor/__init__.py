"""What `doctor` checks. It must load with only the libraries that Hermes ships."""
