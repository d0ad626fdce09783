"""What the dashboard's pages show and offer."""
