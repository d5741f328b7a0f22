import client, { type FieldPacket } from 'mysql2';
import { bytesAsText } from '../remote/rows.js';
import { shortestFloat } from '../shortest-float.js';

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

export function mysqlColumn(field: FieldPacket): MysqlColumn {
  const name = quoteName(field.name);
  const type = typeOf(field);
  switch (type) {
    case 'TIMESTAMP':
      return { expression: name, text: (bytes) => `${bytes.toString()}+00` };
    case 'FLOAT':
      // The server prints only six digits of a FLOAT, and all of a DOUBLE.
      return {
        expression: `${name} + 0e0`,
        text: (bytes) => String(shortestFloat(Number(bytes.toString()))),
      };
    case 'BIT':
      return { expression: `cast(${name} as unsigned)`, text: String };
    case 'GEOMETRY':
      // Unlike WKT, GeoJSON has the longitude first on every server.
      return { expression: `st_asgeojson(${name})`, text: String };
    default: {
      const binary = field.characterSet === binaryCharset && stringType.test(type);
      return { expression: name, text: binary ? bytesAsText : (bytes) => bytes.toString() };
    }
  }
}
