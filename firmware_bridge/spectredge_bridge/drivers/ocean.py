"""`ocean:[SERIAL]`: Ocean Optics spectrometers on USB, through seabreeze's Python backend."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import seabreeze
import usb.util
from seabreeze.backends import BackendConfig
from seabreeze.pyseabreeze.devices import SeaBreezeDevice
from seabreeze.pyseabreeze.exceptions import SeaBreezeError
from seabreeze.pyseabreeze.transport import USBTransport, USBTransportDeviceInUse, USBTransportError
from seabreeze.spectrometers import Spectrometer

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.live.options import Options
from spectredge.live.source import Reading, Source
from spectredge_bridge.conditioning.saturation import Counts

# Some units clip a little below the maximum that they report.
_CLIPPING_SHARE = 0.98
_READ_OUT_S = 0.02


class Ocean(Source):
    """The first `settle` spectra are dropped: the detector runs freely, so they may be from before."""

    unit = "nm"

    def __init__(
        self,
        serial: str | None = None,
        exposure_s: float = 0.1,
        settle: int = 2,
        electric_dark: bool = False,
        nonlinearity: bool = False,
    ) -> None:
        super().__init__()
        self._serial, self._exposure_us, self._settle = serial, round(exposure_s * 1e6), settle
        self._electric_dark, self._nonlinearity = electric_dark, nonlinearity
        self._exposer: _Exposer | None = None
        self._expect(settle)

    def open(self) -> None:
        if self._exposer is not None and self._exposer.is_alive():
            raise OSError("the spectrometer is still busy with an exposure")
        spectrometer = _connect(self._serial)
        try:
            self._set_up(spectrometer)
        except BaseException:
            spectrometer.close()
            raise
        self._exposer = _Exposer(spectrometer)
        self.discard()

    def read(self, wait: float) -> Reading | None:
        assert self._exposer is not None
        raw = self._exposer.next(wait)
        if raw is None:
            return None
        if self._stale:
            self._stale -= 1
            return None
        self._expect(0)
        details: dict[str, float | int | str] = {
            "exposure_s": self._exposure_us / 1e6,
            "serial": str(self._serial),
        }
        return Counts(self._corrected(raw), details=details, level=self._level, raw=raw)

    def discard(self) -> None:
        self._stale = self._settle + bool(self._exposer and self._exposer.is_asked)
        self._expect(self._stale)

    def close(self) -> None:
        if self._exposer is not None:
            self._exposer.stop()

    def _expect(self, stale: int) -> None:
        self.period = (1 + stale) * (self._exposure_us / 1e6 + _READ_OUT_S)

    def _set_up(self, spectrometer: Any) -> None:
        name = f"the {spectrometer.model}"
        shortest, too_long = spectrometer.integration_time_micros_limits
        if not shortest <= self._exposure_us < too_long:
            raise InputError(
                f"{name} exposes from {shortest / 1e3:g} ms to under {too_long / 1e6:g} s, "
                f"not {self._exposure_us / 1e6:g} s; change exposure in the URL"
            )
        spectrometer.integration_time_micros(self._exposure_us)
        self._masked = spectrometer.f.spectrometer.get_electric_dark_pixel_indices()
        if self._electric_dark and not self._masked:
            raise InputError(f"{name} has no masked pixels; leave electric_dark out of the URL")
        if self._nonlinearity:
            feature = spectrometer.f.nonlinearity_coefficients
            self._response = feature.get_nonlinearity_coefficients()[::-1] if feature else []
            if not any(self._response):
                raise InputError(
                    f"{name} holds no nonlinearity coefficients; leave nonlinearity out of the URL"
                )
        # After an unplugging, only this very unit will do: the calibration is its own.
        self._serial = spectrometer.serial_number
        self._level = _CLIPPING_SHARE * spectrometer.max_intensity
        self.axis = spectrometer.wavelengths()

    def _corrected(self, raw: Array) -> Array:
        """As `Spectrometer.intensities` corrects, which would hide the raw counts that show clipping."""
        if not (self._electric_dark or self._nonlinearity):
            return raw
        offset = raw[self._masked].mean() if self._masked else 0.0
        signal: Array = raw - offset
        if self._nonlinearity:
            signal = signal / np.polyval(self._response, signal)
        return signal if self._electric_dark else signal + offset


class _Exposer(threading.Thread):
    """Owns the open spectrometer. A USB read lasts the whole exposure, and must not be closed midway."""

    def __init__(self, spectrometer: Any) -> None:
        super().__init__(name="ocean", daemon=True)
        self._spectrometer = spectrometer
        self._orders: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Array | Exception] = queue.SimpleQueue()
        self.is_asked = False
        self.start()

    def next(self, wait: float) -> Array | None:
        if not self.is_asked:
            self.is_asked = True
            self._orders.put(True)
        try:
            answer = self._answers.get(timeout=wait)
        except queue.Empty:
            return None
        self.is_asked = False
        if isinstance(answer, Exception):
            raise OSError(f"the spectrometer failed: {answer}")
        return answer

    def stop(self) -> None:
        self._orders.put(False)
        self.join(0.3)

    def run(self) -> None:
        while self._orders.get():
            try:
                self._answers.put(self._spectrometer.intensities())
            except Exception as error:  # USBError, SeaBreezeError, or ValueError after a short read
                self._answers.put(error)
        with suppress(OSError):
            self._spectrometer.close()


def _connect(serial: str | None) -> Any:
    """Not through seabreeze's listing, which sends a multicast query and resets every spectrometer."""
    if BackendConfig.requested != "pyseabreeze":
        seabreeze.use("pyseabreeze")
    try:
        handles: list[Any] = list(USBTransport.list_devices(**BackendConfig.api_kwargs))
    except RuntimeError:
        raise InputError("ocean: needs the system's libusb: apt install libusb-1.0-0") from None
    for handle in handles:
        # Its own `close`, which the garbage collector calls too, resets the unit whoever is using it.
        handle.close = _release(handle.pyusb_device)
    found, troubles = {}, []
    for handle in handles:
        try:
            device = SeaBreezeDevice(handle)
            device.open()
            found[device.serial_number] = handle
            device.close()
        except USBTransportDeviceInUse:
            troubles.append("one is in use by another program")
        except (USBTransportError, SeaBreezeError, OSError, ValueError) as error:
            troubles.append(f"one does not open ({error}); seabreeze_os_setup grants access")
    if serial is None and len(handles) > 1 and found:
        raise InputError(
            f"there are {len(handles)} spectrometers; choose one: ocean:{' or ocean:'.join(found)}"
        )
    chosen = next(
        (handle for name, handle in found.items() if (serial or name).lower() == name.lower()), None
    )
    if chosen is None:
        seen = [f"found {', '.join(found)}"] if found else []
        raise OSError("; ".join([f"no Ocean spectrometer {serial or 'is free'} on USB", *seen, *troubles]))
    try:
        chosen.pyusb_device.reset()  # clears whatever a failed read has left in it
        unit: Any = SeaBreezeDevice(chosen)
        return Spectrometer(unit)
    except (USBTransportDeviceInUse, USBTransportError, SeaBreezeError, ValueError) as error:
        raise OSError(f"the spectrometer does not open: {error}") from None


def _release(device: Any) -> Callable[[], None]:
    return lambda: usb.util.dispose_resources(device)


def create(target: str, options: Options) -> Ocean:
    settle = options.integer("settle", least=0, most=100)
    return Ocean(
        target.strip("/") or None,
        options.seconds("exposure") or 0.1,
        settle=2 if settle is None else settle,
        electric_dark=options.flag("electric_dark"),
        nonlinearity=options.flag("nonlinearity"),
    )
