import { RedError } from '../red-error.js';
import { binaryHeader } from './binary-copy.js';

// Reads COPY's binary format back, for a client that cannot COPY. SQL has no way to pass such a value.

const startOf2000 = Date.UTC(2000, 0, 1);
const isoOf = (milliseconds: number): string => new Date(startOf2000 + milliseconds).toISOString();

function numericText(bytes: Buffer): string {
  const [count, weight, scale] = [bytes.readInt16BE(0), bytes.readInt16BE(2), bytes.readInt16BE(6)];
  const groups = Array.from({ length: count }, (_, index) => bytes.readInt16BE(8 + 2 * index));
  const digits = groups.map((group) => String(group).padStart(4, '0')).join('');
  const point = 4 * (weight + 1);
  const decimals = scale > 0 ? `.${digits.slice(point, point + scale)}` : '';
  return `${bytes.readInt16BE(4) === 0 ? '' : '-'}0${digits.slice(0, point)}${decimals}`;
}

function timestampText(bytes: Buffer): string {
  const microseconds = bytes.readBigInt64BE();
  const rest = ((microseconds % 1000n) + 1000n) % 1000n;
  return isoOf(Number((microseconds - rest) / 1000n)).replace('Z', `${String(rest).padStart(3, '0')}+00`);
}

/** By the name in `pg_type`, for each type that `BinaryRows` and `valueWriters` write. */
const readers: Readonly<Record<string, (bytes: Buffer) => string>> = {
  text: (bytes) => bytes.toString(),
  jsonb: (bytes) => bytes.toString('utf8', 1),
  bool: (bytes) => (bytes[0] ? 't' : 'f'),
  int4: (bytes) => String(bytes.readInt32BE()),
  int8: (bytes) => String(bytes.readBigInt64BE()),
  float8: (bytes) => (Object.is(bytes.readDoubleBE(), -0) ? '-0' : String(bytes.readDoubleBE())),
  numeric: numericText,
  date: (bytes) => isoOf(bytes.readInt32BE() * 86_400_000).slice(0, 10),
  timestamptz: timestampText,
  uuid: (bytes) => bytes.toString('hex'),
  geometry: (bytes) => bytes.toString('hex'),
  bytea: (bytes) => `\\x${bytes.toString('hex')}`,
};

/** The rows of a whole binary COPY, with each value as Postgres reads it from text. */
export function textsOfBinary(copy: Buffer, types: readonly string[]): (string | null)[][] {
  const columns = types.map((type) => {
    const read = readers[type];
    if (read) return read;
    throw new RedError('INTERNAL_ERROR', `A value of type ${type} cannot be sent in binary without COPY.`);
  });
  const rows: (string | null)[][] = [];
  let position = binaryHeader.length;
  while (copy.readInt16BE(position) >= 0) {
    position += 2;
    const fields = columns.map((read) => {
      const length = copy.readInt32BE(position);
      position += 4 + Math.max(length, 0);
      return length < 0 ? null : read(copy.subarray(position - length, position));
    });
    rows.push(fields);
  }
  return rows;
}
