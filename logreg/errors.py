"""The one exception that users see."""


class UserError(Exception):
    """Something the user can put right. The message is plain text and says how."""
