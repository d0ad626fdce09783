from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value that can be stored as JSON."""

    # Validators are built on first use, so that a command pays only for the records it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)
