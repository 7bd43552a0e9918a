"""The roots of the exceptions about devices."""

from gputally.zeus.exception import ZeusBaseError


class ZeusBaseGPUError(ZeusBaseError): ...


class ZeusBaseCPUError(ZeusBaseError): ...


class ZeusBaseSoCError(ZeusBaseError): ...
