class InputError(ValueError):
    """A mistake in a scenario or an option, with the message that the program prints for exit status 2."""

    __module__ = "nodrop"
