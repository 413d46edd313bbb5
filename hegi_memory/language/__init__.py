"""What words mean to code: sentences, terms, dates, secrets, and how two texts relate."""
