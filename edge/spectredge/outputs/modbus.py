"""`modbus://`: a read-only Modbus TCP server. The only module that imports pymodbus."""

import asyncio
import logging
import socket
import threading
import time
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from spectredge.live.options import Options
from spectredge.live.predictor import Predictor
from spectredge.live.record import Record
from spectredge.model import Model
from spectredge.outputs.addresses import Address, explaining_refusal, listening_address
from spectredge.outputs.base import Output
from spectredge.outputs.registers import RegisterMap

log = logging.getLogger(__name__)

DEFAULT_PORT = 5020
_READ_HOLDING, _READ_INPUT = 3, 4
_ANY_UNIT = 0


class Modbus(Output):
    is_instant = True

    def __init__(self, address: Address, low_word_first: bool = False) -> None:
        self.address, self.name = address, address.url("modbus")
        self._low_word_first = low_word_first

    def open(self, model: Model) -> None:
        self._map = RegisterMap(model.manifest, self._low_word_first)
        self.write([Predictor(model).placeholder()])
        # pymodbus would print a dump for every request that it refuses.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        self._loop = asyncio.new_event_loop()
        try:
            with explaining_refusal("modbus", self.address):
                self._loop.run_until_complete(self._listen())
        except BaseException:
            self._loop.close()
            raise
        self._thread = threading.Thread(target=self._loop.run_forever, name=self.name, daemon=True)
        self._thread.start()
        log.info("serving registers at %s", self.address.url("modbus"))

    def write(self, records: list[Record]) -> None:
        self._latest = records[-1], time.monotonic()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result(1)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self) -> None:
        # pymodbus does not say why it cannot listen, nor which port it got for 0, so a trial comes first.
        with socket.create_server(self.address[:2], family=self.address.family) as trial:
            self.address = self.address._replace(port=trial.getsockname()[1])
        block = SimData(0, count=self._map.size, values=0, datatype=DataType.REGISTERS)
        device = SimDevice(_ANY_UNIT, simdata=[block], action=self._answer)
        self._server = ModbusTcpServer(device, address=self.address[:2])
        await self._server.serve_forever(background=True)

    async def _answer(
        self, function: int, _first: int, _address: int, _count: int, registers: list[int], _values: Any
    ) -> ExcCodes | None:
        """The registers are filled for each request, so that one read never mixes two results."""
        if function not in (_READ_HOLDING, _READ_INPUT):
            return ExcCodes.ILLEGAL_FUNCTION
        record, arrived = self._latest
        registers[: self._map.size] = self._map.registers(record, time.monotonic() - arrived)
        return None


def create(target: str, options: Options) -> Modbus:
    order = options.choice("word_order", "high_first", "low_first")
    return Modbus(listening_address("modbus", target, DEFAULT_PORT), order == "low_first")
