"""The root of Zeus's own exceptions."""


class ZeusBaseError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
