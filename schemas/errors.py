"""Failures that have a message for the user. Anything else is a bug."""


class CanalscanError(Exception):
    """Shown without a traceback."""


class InputError(CanalscanError):
    """The user's files or settings are at fault, and nothing was changed."""


class PhotoError(CanalscanError):
    """One photo is unusable. The flight goes on without it."""


class ServiceError(CanalscanError):
    """Storage or the cluster failed. Never the fault of a photo."""
