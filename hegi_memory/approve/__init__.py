"""Stage 4: a person's reply becomes an authenticated job."""
