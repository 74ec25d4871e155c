"""The exceptions that users see."""


class UserError(Exception):
    """Something the user can put right. The message is plain text and says how."""


class Cancelled(UserError):
    """The user has stopped a long job."""
