import { limits } from '@red/core/internal';
import { decimalText, signedInteger } from '../values/decimal-text.js';
import { geometryOf, systemName } from '../values/geometry-value.js';
import { bytesAsText } from '../values/postgres-text.js';
import { timeDecoders } from './decode-time.js';
import { type Fields, hasFields, isNumber, mayBeRounded, wholeNumber } from './exact-numbers.js';
import { Unreadable } from './unreadable.js';

/** A schema as Kafka Connect's JSON converter writes it. */
export interface ConnectSchema {
  readonly type?: string;
  /** The logical type, such as `io.debezium.time.Date`. */
  readonly name?: string;
  readonly parameters?: Readonly<Record<string, string | undefined>>;
  readonly field?: string;
  readonly fields?: readonly ConnectSchema[];
  readonly items?: ConnectSchema;
  readonly values?: ConnectSchema;
}

/** Turns an encoded value, which is not null, into one that a load reads. It throws `Unreadable`. */
export type Decoder = (value: unknown) => unknown;

export const plain: Decoder = (value) => value;

export function isBase64(text: string): boolean {
  return text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);
}

function bytesOf(value: unknown): Buffer {
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (typeof value === 'string' && isBase64(value)) return Buffer.from(value, 'base64');
  throw new Unreadable('is not the base64 that its encoding needs');
}

function decimalOfBytes(value: unknown, scale: number): string {
  const bytes = bytesOf(value);
  if (bytes.length === 0 || !Number.isInteger(scale)) throw new Unreadable('is no decimal with a scale');
  if (bytes.length > limits.numericDigits || Math.abs(scale) > limits.numericDigits)
    throw new Unreadable(`has more than ${limits.numericDigits} digits before or after the decimal mark`);
  return decimalText(signedInteger(bytes), scale);
}

/** With the converter's `decimal.format=NUMERIC`, a decimal is a JSON number that has its point already. */
function decimal(value: unknown, scale: number): unknown {
  return isNumber(value) ? value : decimalOfBytes(value, scale);
}

function fieldsOf(value: unknown): Fields {
  if (hasFields(value)) return value;
  throw new Unreadable('is not the object that its encoding needs');
}

export function variableScaleDecimal(given: unknown): string {
  const { value, scale } = fieldsOf(given);
  return decimalOfBytes(value, scale as number);
}

/** The bytes are little-endian. A varying bit string comes without its leading zeros. */
function bits(value: unknown, length: number): string {
  const bytes = bytesOf(value).reverse();
  const digits = BigInt(`0x0${bytes.toString('hex')}`).toString(2);
  return Math.ceil(length / 8) === bytes.length ? digits.padStart(length, '0') : digits;
}

export function geometry(value: unknown): unknown {
  const { wkb, srid } = fieldsOf(value);
  return geometryOf(bytesOf(wkb), srid ? systemName(`EPSG:${wholeNumber(srid)}`) : undefined);
}

const orNull =
  (decode: Decoder): Decoder =>
  (value) =>
    value === null || value === undefined ? null : decode(value);

function arrayOf(decodeItem: Decoder): Decoder {
  const decode = orNull(decodeItem);
  return (value) => {
    if (!Array.isArray(value)) throw new Unreadable('is not the array that its encoding needs');
    return value.map(decode);
  };
}

function objectOf(decoderFor: (name: string) => Decoder): Decoder {
  return (value) =>
    Object.fromEntries(
      Object.entries(fieldsOf(value)).map(([name, each]) => [name, orNull(decoderFor(name))(each)]),
    );
}

/** A logical type by the last part of its name. `size` is the scale of a decimal, or the length of a bit string. */
function logicalDecoder(name: string, size: number): Decoder | undefined {
  if (name === 'Decimal') return (value) => decimal(value, size);
  if (name === 'VariableScaleDecimal') return variableScaleDecimal;
  if (name === 'Bits') return (value) => bits(value, size);
  if (name === 'Geometry' || name === 'Geography' || name === 'Point') return geometry;
  return timeDecoders.get(name);
}

const binary: Decoder = (value) => bytesAsText(bytesOf(value));

/** `Date` for `io.debezium.time.Date`. */
export function logicalName(name: string = ''): string | undefined {
  return /^(?:io\.debezium|org\.apache\.kafka\.connect)\..*\.(\w+)$/.exec(name)?.[1];
}

function decoderOf({ type, name = '', parameters, fields, items, values }: ConnectSchema): Decoder {
  const lastPart = logicalName(name);
  const logical = lastPart && logicalDecoder(lastPart, Number(parameters?.scale ?? parameters?.length));
  if (logical) return logical;
  if (name.startsWith('io.debezium.time.')) {
    return () => {
      throw new Unreadable('is a time in an encoding that is not known; set another time.precision.mode');
    };
  }
  if (type === 'bytes') return binary;
  if (type === 'int64') return (value) => (mayBeRounded(value) ? wholeNumber(value) : value);
  if (type === 'array') return arrayOf(decoderOf(items ?? {}));
  if (type === 'struct') return objectOf(fieldDecoders(fields));
  if (type !== 'map') return plain;
  const decodeValue = decoderOf(values ?? {});
  const decode = objectOf(() => decodeValue);
  // A map whose keys are not strings is written as an array of pairs.
  return (value) => (Array.isArray(value) ? value : decode(value));
}

const undescribed: Decoder = () => {
  throw new Unreadable("is not in the event's schema");
};

export function fieldDecoders(fields: readonly ConnectSchema[] = []): (name: string) => Decoder {
  const decoders = new Map(fields.map((schema) => [schema.field, decoderOf(schema)]));
  return (name) => decoders.get(name) ?? undescribed;
}

/** The decoder for an entry of the option `encodings`, such as `Decimal(2)` or `Date[]`. Undefined if there is none. */
export function declaredDecoder(encoding: string): Decoder | undefined {
  const [, name = '', size, isArray] = /^(\w+)(?:\((-?\d{1,4})\))?(\[\])?$/.exec(encoding) ?? [];
  if ((name === 'Decimal' || name === 'Bits') !== (size !== undefined)) return undefined;
  const decode = name === 'plain' ? plain : name === 'bytes' ? binary : logicalDecoder(name, Number(size));
  return decode && isArray ? arrayOf(decode) : decode;
}
