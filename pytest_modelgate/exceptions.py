"""The ways in which a gated test fails."""


class GateFailed(AssertionError):
    """A model missed a gate."""


class GateUsageError(Exception):
    """A marker, a call or the data cannot be used as given."""

    @property
    def summary(self) -> str:
        """What a report file may say about it."""
        return str(self)


class ModelError(GateUsageError):
    """The user's own code raised, or returned something that cannot be scored."""

    @property
    def summary(self) -> str:
        # The lines below quote the exception, which can quote feature values.
        return str(self).partition("\n")[0]


class UndefinedScore(GateUsageError):
    """These rows give the metric no value. A gate that meets this is missed."""

    def __init__(self, message: str, commands: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.commands = commands or {}


class NotApplicable(UndefinedScore):
    """The true values alone rule the metric out, as for recall where no row is positive."""
