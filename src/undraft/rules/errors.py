class UndraftError(Exception):
    """A fault with a message fit for a person: the cause, then the remedy."""


class InputError(UndraftError):
    """Bad arguments, settings or input files. Nothing was started."""


class RefusedError(UndraftError):
    """The forge understood a request and said no. Sending it again cannot help."""


class NotFoundError(RefusedError):
    """The forge has no such thing, or hides it from us."""


class OutageError(UndraftError):
    """A service is unavailable for reasons that are not the ticket's. Trying later can help.

    `cause` names what is down, such as `github.com` or `claude`; every run that needs it pauses.
    `until` is when the service says it will be back, in seconds since the epoch.
    """

    def __init__(self, message: str, *, cause: str, until: float | None = None) -> None:
        super().__init__(message)
        self.cause = cause
        self.until = until
