"""The errors that users are meant to read. Any other exception is a bug of ours, and keeps its traceback."""


class AuditError(Exception):
    """The job cannot run. The message says what was wrong, where, and what to do."""


class UnreadableClipError(Exception):
    """One clip cannot be read, or not to its end. The message is the cause; the job goes on."""


OUT_OF_MEMORY = "there is not enough memory; lower --workers, or allow the job about 1 GiB for each worker"


def is_out_of_memory(error: Exception) -> bool:
    """The words are the dynamic loader's, when there is no room for a library."""
    return isinstance(error, MemoryError) or "failed to map segment" in str(error)
