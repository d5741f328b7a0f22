import type { Geometry, ValueType } from '@red/core';
import { codecs } from '@red/core/internal';
import type { SchemaElement } from 'hyparquet-writer';

/** How a column is written to Parquet. */
export interface ParquetType {
  readonly element: Omit<SchemaElement, 'name'>;
  /** What the file's schema has besides. The library would convert the values by it, so it sees it only at the end. */
  readonly atEnd?: Partial<SchemaElement>;
  /** Gives the value that the library takes, or nothing if Parquet has no such value. */
  toValue(stored: string): unknown;
}

/** Looks at all values of a column, for a type that depends on them. It gives none if no single type holds them all. */
export interface TypeSurvey {
  see(stored: string): void;
  type(): ParquetType | undefined;
}

const same = (stored: string): string => stored;

export const textType: ParquetType = {
  element: { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } },
  toValue: same,
};

/** Parsing a date is slow, and a table has few different ones. */
const knownDays = new Map<string, number>();

/** The days since 1970. Unset for `infinity` and the years outside 1 to 9999, which a mart can have. */
function daysOf(stored: string): number | undefined {
  if (stored[4] !== '-' || stored.endsWith('BC')) return undefined;
  const date = stored.slice(0, 10);
  let days = knownDays.get(date);
  if (days === undefined) {
    if (knownDays.size > 50_000) knownDays.clear();
    days = Date.parse(date) / 86_400_000;
    // A slice would keep its whole part of the result in memory.
    knownDays.set(Buffer.from(date).toString(), days);
  }
  return days;
}

function microsecondsOf(stored: string): bigint | undefined {
  const days = daysOf(stored);
  if (days === undefined) return undefined;
  const digit = (at: number): number => stored.charCodeAt(at) - 48;
  const pair = (at: number): number => digit(at) * 10 + digit(at + 1);
  let fraction = 0;
  for (let at = 20; at < 26; at++) fraction = fraction * 10 + (at < stored.length - 3 ? digit(at) : 0);
  const seconds = days * 86_400 + pair(11) * 3600 + pair(14) * 60 + pair(17);
  // A double holds the microseconds of about 285 years exactly.
  if (Math.abs(seconds) < 9e9) return BigInt(seconds * 1e6 + fraction);
  return BigInt(seconds) * 1_000_000n + BigInt(fraction);
}

export const fixedTypes: Readonly<Record<Exclude<ValueType, 'numeric' | 'geometry'>, ParquetType>> = {
  text: textType,
  integer: { element: { type: 'INT32' }, toValue: Number },
  bigint: { element: { type: 'INT64' }, toValue: BigInt },
  double: { element: { type: 'DOUBLE' }, toValue: Number },
  boolean: { element: { type: 'BOOLEAN' }, toValue: codecs.boolean.toValue },
  date: {
    element: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
    toValue: daysOf,
  },
  timestamp: {
    element: {
      type: 'INT64',
      converted_type: 'TIMESTAMP_MICROS',
      logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
    },
    toValue: microsecondsOf,
  },
  uuid: {
    element: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } },
    toValue: same,
  },
  json: {
    element: { type: 'BYTE_ARRAY', logical_type: { type: 'JSON' } },
    // The library would take only parsed values, whose long numbers have lost digits.
    atEnd: { converted_type: 'JSON' },
    toValue: (stored) => Buffer.from(stored),
  },
};

/** DuckDB and Spark read no decimal with more than 38 digits. Up to 18 fit a 64-bit integer. */
const precisions = [18, 38];

function decimalSurvey(): TypeSurvey {
  let [whole, scale] = [0, 0];
  return {
    see(stored) {
      const point = stored.indexOf('.');
      const digits = (point < 0 ? stored.length : point) - (stored[0] === '-' ? 1 : 0);
      // A mart can have NaN and Infinity.
      if (stored.charCodeAt(stored.length - 1) > 57) whole = Number.POSITIVE_INFINITY;
      if (digits > whole && stored[point - digits] !== '0') whole = digits;
      if (point >= 0) scale = Math.max(scale, stored.length - point - 1);
    },
    type() {
      const precision = precisions.find((digits) => whole + scale <= digits);
      if (precision === undefined) return undefined;
      return {
        element: {
          ...(precision === 18 ? { type: 'INT64' } : { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 }),
          converted_type: 'DECIMAL',
          logical_type: { type: 'DECIMAL', precision, scale },
          precision,
          scale,
        },
        toValue(stored) {
          const point = stored.indexOf('.');
          if (point < 0) return BigInt(stored + '0'.repeat(scale));
          return BigInt(stored.slice(0, point) + stored.slice(point + 1).padEnd(scale, '0'));
        },
      };
    },
  };
}

/** WKB writes an empty point as one of NaNs. */
function shapeOf(stored: string): Geometry {
  const shape = codecs.geometry.toValue(stored) as Geometry;
  const isEmptyPoint = shape.type === 'Point' && shape.coordinates?.length === 0;
  return isEmptyPoint ? { ...shape, coordinates: [Number.NaN, Number.NaN] } : shape;
}

/** A column of Parquet has one coordinate system. */
function geometrySurvey(): TypeSurvey {
  const systems = new Set<string | undefined>();
  return {
    see: (stored) => systems.add(shapeOf(stored).crs?.properties.name),
    type() {
      if (systems.size > 1) return undefined;
      const [crs] = systems;
      return { element: { type: 'BYTE_ARRAY', logical_type: { type: 'GEOMETRY', crs } }, toValue: shapeOf };
    },
  };
}

export function surveyOf(type: ValueType): TypeSurvey | undefined {
  return type === 'numeric' ? decimalSurvey() : type === 'geometry' ? geometrySurvey() : undefined;
}
