"""The errors that users are meant to read."""


class AuditError(Exception):
    """The job cannot run. The message says what was wrong, where, and what to do."""


class UnreadableClipError(Exception):
    """One clip cannot be read, or not to its end. The message is the cause; the job goes on."""
