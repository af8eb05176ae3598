"""Numbers as Java prints them."""

import math
import struct
from decimal import Decimal

_FITS_A_FLOAT = 1e38


def double_text(number: float) -> str:
    """`Double.toString`."""
    if not math.isfinite(number):
        return str(Decimal(number))
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def float_text(number: float) -> str:
    """`Float.toString`: the fewest digits that give the same 32 bits."""
    if not abs(number) < _FITS_A_FLOAT:
        return double_text(number)
    bits = struct.pack("f", number)
    [single] = struct.unpack("f", bits)
    roundings = (float(f"{single:.{digits}g}") for digits in range(1, 10))
    return double_text(next(rounded for rounded in roundings if struct.pack("f", rounded) == bits))
