"""Runs the migrations on the connection, and in the transaction, that `db.migrate` passes in.

A migration only adds, and its file name starts with its revision: the next four-digit number.
"""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
