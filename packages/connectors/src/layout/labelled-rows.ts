import type { RecordBatch } from '@red/core/internal';

/** How the rows begin that are judged however far down they are. */
const labelStarts: readonly string[] =
  'total,totaal,subtotal,sub-total,sub total,summe,grand total,gesamt,zwischensumme,sous-total,note,source,footnote,quelle'.split(
    ',',
  );

/** A letter's last five bits are the same in either case. */
const hashAt = (bytes: Uint8Array, at: number): number =>
  (((bytes[at] as number) & 31) << 10) |
  (((bytes[at + 1] as number) & 31) << 5) |
  ((bytes[at + 2] as number) & 31);

const mayBeLabel = new Uint8Array(2 ** 15);
for (const label of labelStarts) mayBeLabel[hashAt(Buffer.from(label), 0)] = 1;

function hasLabelAt(bytes: Uint8Array, at: number): boolean {
  for (const label of labelStarts) {
    let length = 0;
    while (length < label.length && ((bytes[at + length] as number) | 0x20) === label.charCodeAt(length))
      length++;
    if (length === label.length) return true;
  }
  return false;
}

/**
 * The index of the next row that begins like a label, or `end`. With `amongDigits`, all but a digit counts as a label.
 * It sees every record of a load, so it makes no strings.
 */
export function nextLabelledRow(
  { bytes, starts }: RecordBatch,
  from: number,
  end: number,
  amongDigits: boolean,
): number {
  for (let index = from; index < end; index++) {
    let at = starts[index] as number;
    // A sheet's row is a JSON array, and a CSV field may be quoted.
    if (bytes[at] === 0x5b) at++;
    if (bytes[at] === 0x22) at++;
    const first = bytes[at] as number;
    if (
      amongDigits
        ? first < 0x30 || first > 0x39
        : first > 0x40 && mayBeLabel[hashAt(bytes, at)] === 1 && hasLabelAt(bytes, at)
    )
      return index;
  }
  return end;
}
