"""Reading CI on GitHub. `rules/ci` judges what is read."""
