"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Input that npexp cannot use. The message names the cause and is shown without a traceback."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
