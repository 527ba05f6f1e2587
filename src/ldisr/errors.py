"""Every error derives from `Error` and from the built-in that fits it."""


class Error(Exception):
    """The base of all errors that ldisr raises."""


class InputError(Error, ValueError):
    """An argument has the wrong shape or value."""


class InputTypeError(Error, TypeError, ValueError):
    """An argument or its elements have the wrong type."""


class NoFaceError(Error, ValueError):
    """The image shows no face that the detector finds."""


class FileError(Error, OSError):
    """A file cannot be opened or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist."""


class FormatError(FileError, ValueError):
    """A file is damaged, past a limit, or not of the expected kind."""


class DamagedVideoError(FormatError):
    """A video is damaged or cut short. It is raised after all that can be decoded was."""


class MissingExtraError(Error, ImportError):
    """The job needs an optional dependency."""
