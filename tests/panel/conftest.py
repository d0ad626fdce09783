from tests.panel.desk import desk

__all__ = ["desk"]
