"""Set-up, diagnosis, migration, backups and views of the whole."""
