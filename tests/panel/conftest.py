from tests.forges.github.signed_in import forge_clock, sign_in
from tests.panel.desk import desk

__all__ = ["desk", "forge_clock", "sign_in"]
