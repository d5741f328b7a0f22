import { isDate, parseJson } from '@red/core/internal';
import { type Binary, BSON, type BSONSerializeOptions, type DBRef } from 'mongodb';
import { bytesAsText } from '../values/postgres-text.js';

/** Passed with each read, because the settings of the application's client could round a number or hide its type. */
export const exactBson: BSONSerializeOptions = {
  promoteValues: true,
  promoteLongs: false,
  useBigInt64: false,
  promoteBuffers: false,
  bsonRegExp: true,
  raw: false,
};

const uuidSubtype = 4;

/** A number as exact text, a boolean as it is, and a document or array as JSON data with exact numbers. */
export function fieldValue(value: unknown): unknown {
  return typeof value === 'number' || isWideNumber(value) ? String(value) : jsonValue(value);
}

/** A BSON class has `_bsontype` on its prototype. An own property of that name is just a field of a document. */
function bsonTypeOf(value: unknown): string | undefined {
  if (typeof value !== 'object' || value === null || Object.hasOwn(value, '_bsontype')) return undefined;
  return (value as { _bsontype?: string })._bsontype;
}

function isWideNumber(value: unknown): boolean {
  const type = bsonTypeOf(value);
  return type === 'Long' || type === 'Decimal128' || type === 'Timestamp';
}

function jsonValue(value: unknown): unknown {
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (Array.isArray(value)) return value.map(jsonValue);
  if (isDate(value)) return value.toJSON() ?? 'Invalid Date';
  if (isWideNumber(value)) return /\d/.test(String(value)) ? parseJson(String(value)) : String(value);

  switch (bsonTypeOf(value)) {
    case undefined:
      return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, jsonValue(member)]));
    case 'ObjectId':
      return String(value);
    case 'Binary': {
      const binary = value as Binary;
      const isUuid = binary.sub_type === uuidSubtype && binary.length() === 16;
      return isUuid ? binary.toUUID().toString() : bytesAsText(binary.value());
    }
    case 'DBRef':
      return jsonValue((value as DBRef).toJSON());
    default:
      return BSON.EJSON.serialize(value, { relaxed: false });
  }
}
