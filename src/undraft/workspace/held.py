import os
import re

from undraft.rules.secrets import Scrubber, secrets_in_variable
from undraft.rules.settings import AgentSettings

_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+_=]{24,}")


def held_secrets(agent: AgentSettings | None = None) -> Scrubber:
    """A scrubber that holds every secret-looking value of our environment."""
    secrets = [secret for name, value in os.environ.items() for secret in secrets_in_variable(name, value)]
    # The agent can print what it is given, so those values are held on their looks alone, whatever their names.
    passed_on = [os.environ.get(name, "") for name in agent.env] if agent else []
    return Scrubber([*secrets, *filter(_RANDOM_LOOKING.fullmatch, passed_on)])
