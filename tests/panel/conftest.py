from tests.forges.github.signed_in import forge_clock, new_client, sign_in
from tests.panel.desk import desk
from tests.rig.github.fixtures import github, repo

__all__ = ["desk", "forge_clock", "github", "new_client", "repo", "sign_in"]
