/** An event or one of its values cannot be read. It becomes a reject with this reason, which quotes no value. */
export class Unreadable extends Error {}

/** A value that no column takes. The reject keeps what was `given`. */
export function errorValue(given: string, reason: string): object {
  return { '#error': given, '#reason': reason };
}
