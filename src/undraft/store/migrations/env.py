from alembic import context

# The caller holds the transaction and its lock, so that two processes never migrate at once.
context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
