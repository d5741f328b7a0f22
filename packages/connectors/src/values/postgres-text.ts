/** Bytes as Postgres prints `bytea`, such as `\x01ff`, so that they give the same text from every source. */
export function bytesAsText(bytes: Uint8Array): string {
  return `\\x${Buffer.from(bytes).toString('hex')}`;
}

/** A 32-bit float as Postgres prints it: 0.1, not 0.10000000149011612. So it is equal from every source. */
export function shortestFloat(value: number): number {
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}
