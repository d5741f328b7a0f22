/** A record with more extra or missing fields than this is not just a row with stray delimiters. */
const maxShift = 32;
const maxReadings = 128;

/** The ways in which a ragged record, one with too many or too few fields, may line up with its header. */
export interface Readings<Fields = readonly unknown[]> {
  /** Fields have moved by some places. The first reading has them as they came. */
  readonly shifted: readonly Fields[];
  /** A delimiter within a value has cut that value in pieces, which are put together again. */
  readonly joined: readonly Fields[];
}

/** Lines up a record with a header of `width` names. Only the fields at `places`, in rising order, matter. */
export function realignFields(
  text: string,
  fields: readonly unknown[],
  width: number,
  places: readonly number[],
): Readings {
  const direction = Math.sign(fields.length - width);
  const limit = Math.min(Math.abs(fields.length - width), maxShift);
  const read = (shifts: readonly number[]): unknown[] => {
    const reading = new Array<unknown>(width);
    for (const [index, place] of places.entries())
      reading[place] = fields[place + direction * (shifts[index] as number)];
    return reading;
  };

  const joined: unknown[][] = [];
  for (const place of direction > 0 ? places : []) {
    for (let extra = 1; extra <= limit && joined.length < maxReadings; extra++) {
      const value = joinedValue(text, fields.slice(place, place + extra + 1).map(String));
      if (value !== undefined)
        joined.push(read(places.map((each) => (each > place ? extra : 0))).with(place, value));
    }
  }
  return { shifted: possibleShifts(places, limit).map(read), joined };
}

/** A field moves at least as far as those before it, and the first field of a record does not move. */
function possibleShifts(places: readonly number[], limit: number): number[][] {
  const together = Array.from({ length: limit + 1 }, (_, shift) =>
    places.map((place) => (place === 0 ? 0 : shift)),
  );
  const found = new Map(together.map((shifts) => [shifts.join(), shifts]));
  for (const shifts of found.values()) {
    for (const [index, shift] of shifts.entries()) {
      if (found.size >= maxReadings) return [...found.values()];
      if (places[index] === 0 || shift >= (shifts[index + 1] ?? limit)) continue;
      const further = shifts.with(index, shift + 1);
      found.set(further.join(), further);
    }
  }
  return [...found.values()];
}

/** The pieces as the record has them, with the delimiters between them. */
function joinedValue(text: string, pieces: readonly string[]): string | undefined {
  return [',', ';', '\t', '|']
    .map((delimiter) => pieces.join(delimiter))
    .find((value) => text.includes(value));
}
