import { RedError, type ValueType } from '@red/core';
import client, { type FieldPacket } from 'mysql2';
import { bytesAsText, shortestFloat } from '../values/postgres-text.js';

/** How a column is selected, and how the bytes that the server sends for it become exact text. */
export interface MysqlColumn {
  readonly expression: string;
  text(bytes: Buffer): string;
}

const binaryCharset = 63;
const stringType = /BLOB|STRING|VARCHAR|VECTOR/;
const cursorType = /^(?:TINY|SHORT|INT24|LONG|LONGLONG|(?:NEW)?DECIMAL|DOUBLE|DATE|DATETIME|TIMESTAMP)$/;

export function quoteName(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

function typeOf({ columnType }: FieldPacket): string {
  return String(Reflect.get(client.Types, columnType as number));
}

export function canBeCursor(field: FieldPacket): boolean {
  return cursorType.test(typeOf(field));
}

const unsignedFlag = 32;

/** Any other type is stored as its text. */
const valueTypes: readonly (readonly [RegExp, ValueType])[] = [
  [/^(?:TINY|SHORT|INT24|LONG|YEAR)$/, 'integer'],
  [/^LONGLONG$/, 'bigint'],
  [/^(?:(?:NEW)?DECIMAL|BIT)$/, 'numeric'],
  [/^(?:FLOAT|DOUBLE)$/, 'double'],
  [/^DATE$/, 'date'],
  [/^(?:DATETIME|TIMESTAMP)$/, 'timestamp'],
  [/^JSON$/, 'json'],
  [/^GEOMETRY$/, 'geometry'],
];

export function valueTypeOf(field: FieldPacket): ValueType {
  const type = typeOf(field);
  if (Number(field.flags) & unsignedFlag && type === 'LONG') return 'bigint';
  if (Number(field.flags) & unsignedFlag && type === 'LONGLONG') return 'numeric';
  // MariaDB's JSON is a text with a mark.
  if (field.extendedFormat === 'json') return 'json';
  return valueTypes.find(([pattern]) => pattern.test(type))?.[1] ?? 'text';
}

export function mysqlColumn(field: FieldPacket): MysqlColumn {
  const name = quoteName(field.name);
  const type = typeOf(field);
  if (type === 'TIMESTAMP') return { expression: name, text: (bytes) => `${bytes.toString()}+00` };
  if (type === 'BIT') return { expression: `cast(${name} as unsigned)`, text: String };
  // The server prints only six digits of a FLOAT, and all of a DOUBLE.
  if (type === 'FLOAT')
    return { expression: `${name} + 0e0`, text: (bytes) => String(shortestFloat(Number(bytes.toString()))) };
  if (type === 'GEOMETRY') {
    // Unlike WKT, GeoJSON has the longitude first on every server.
    const expression = `if(st_srid(${name}) in (0, 4326), st_asgeojson(${name}),
      ifnull(concat(st_srid(${name}), st_asgeojson(${name})), st_srid(${name})))`;
    return { expression, text: (bytes) => withSystem(bytes.toString(), field.name) };
  }
  const binary = field.characterSet === binaryCharset && stringType.test(type);
  return { expression: name, text: binary ? bytesAsText : (bytes) => bytes.toString() };
}

/** Moves the SRID in `25832{...}` into the GeoJSON's `crs`. The SRID comes alone if the text was too long to send. */
function withSystem(text: string, column: string): string {
  const start = text.indexOf('{');
  if (start === 0) return text;
  if (start < 0) {
    throw new RedError(
      'SOURCE_FAILED',
      `A geometry in the column "${column}" is too long for the MySQL server to send. Nothing was loaded. Raise its max_allowed_packet.`,
    );
  }
  const crs = `{"type": "name", "properties": {"name": "EPSG:${text.slice(0, start)}"}}`;
  return `${text.slice(start, -1)}, "crs": ${crs}}`;
}
