/** Big-endian bytes in two's complement. */
export function signedInteger(bytes: Uint8Array): bigint {
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${Buffer.from(bytes).toString('hex')}`));
}

export function decimalText(unscaled: bigint | number, scale: number): string {
  if (scale <= 0) return `${unscaled}${Number(unscaled) === 0 ? '' : '0'.repeat(-scale)}`;
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
