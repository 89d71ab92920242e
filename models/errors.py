"""The one error and the one warning that users are meant to see."""


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class HyperpriorWarning(UserWarning):
    """Something that the user should know about their data or this run."""
