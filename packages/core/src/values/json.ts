import { isLosslessNumber, LosslessNumber, parse } from 'lossless-json';
import { isDate } from '../across-realms.js';
import { limits } from '../limits.js';
import { cutNesting } from './cut-nesting.js';
import { isStorable } from './is-storable.js';
import { parseNumeric, withoutScale } from './numbers.js';
import { invalid, type ParseError } from './parse-error.js';
import { repeatsProperty } from './repeated-property.js';

const tooDeep = invalid(`is nested deeper than ${limits.jsonDepth} levels`);
const notJson = invalid('holds a value that JSON cannot express');
const repeated = invalid('has one property twice, with different values');
/** Finds a long number at the start of a value. A false match inside a string is rare, and only costs time. */
const mayLoseDigits = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

/** Nothing in it needs an escape or a check. */
const plainString = /^[ !#-[\]-\ud7ff]*$/;

function exactDecimal(text: string): string | ParseError {
  const numeric = parseNumeric(text, { decimalMark: '.' });
  return typeof numeric === 'string' ? withoutScale(numeric) : numeric;
}

function exactNumber(text: string): number | LosslessNumber {
  const number = Number(text);
  const isExact = Number.isFinite(number) && exactDecimal(String(number)) === exactDecimal(text);
  return isExact ? number : new LosslessNumber(text);
}

/** Like `JSON.parse`, but a number that a double would round becomes a `LosslessNumber`. */
export function parseJson(whole: string): unknown {
  const text = cutNesting(whole);
  if (!mayLoseDigits.test(text)) return JSON.parse(text);
  // The last of two equal keys counts, as in `JSON.parse` and Postgres.
  return parse(text, null, { parseNumber: exactNumber, onDuplicateKey: ({ newValue }) => newValue });
}

/**
 * One text for each JSON value: keys sorted, numbers without exponent or scale. Unlike `JSON.stringify` it
 * refuses what JSON cannot hold instead of dropping it.
 */
export function canonicalJson(value: unknown, depth: number = 0): string | ParseError {
  if (value === null || typeof value === 'boolean') return String(value);
  if (typeof value === 'string') {
    if (plainString.test(value)) return `"${value}"`;
    return isStorable(value)
      ? JSON.stringify(value)
      : invalid('holds a NUL character or half a surrogate pair');
  }
  if (Number.isSafeInteger(value)) return String(value);
  if (typeof value === 'number' || typeof value === 'bigint' || isLosslessNumber(value)) {
    return exactDecimal(String(value));
  }
  if (depth >= limits.jsonDepth) return tooDeep;
  if (typeof value !== 'object' || (isDate(value) && Number.isNaN(value.getTime()))) return notJson;
  if ('toJSON' in value && typeof value.toJSON === 'function')
    return canonicalJson(value.toJSON(), depth + 1);
  // `Object.keys` does not show the content of a Map, a Promise and similar objects.
  const listable = !(Symbol.iterator in value) && Object.prototype.toString.call(value) === '[object Object]';
  if (!listable && !Array.isArray(value)) return notJson;

  return Array.isArray(value) ? canonicalArray(value, depth + 1) : canonicalObject(value, depth + 1);
}

function canonicalArray(items: readonly unknown[], depth: number): string | ParseError {
  let text = '';
  for (const item of items) {
    const json = canonicalJson(item ?? null, depth);
    if (typeof json !== 'string') return json;
    text += text === '' ? json : `,${json}`;
  }
  return `[${text}]`;
}

function canonicalObject(object: object, depth: number): string | ParseError {
  let text = '';
  for (const name of Object.keys(object).sort()) {
    const member = (object as Record<string, unknown>)[name];
    if (member === undefined) continue;
    const [nameJson, json] = [canonicalJson(name), canonicalJson(member, depth)];
    if (typeof nameJson !== 'string') return nameJson;
    if (typeof json !== 'string') return json;
    text += `${text === '' ? '' : ','}${nameJson}:${json}`;
  }
  return `{${text}}`;
}

export function parseJsonText(text: string): string | ParseError {
  try {
    const value = parseJson(text);
    return repeatsProperty(text, value) ? repeated : canonicalJson(value);
  } catch (error) {
    return error instanceof RangeError ? tooDeep : invalid('is not JSON');
  }
}

/** Loads read a JavaScript string as JSON text. So a top-level JSON string or `null` is returned as its JSON text. */
export function jsonToValue(stored: string): unknown {
  return stored.startsWith('"') || stored === 'null' ? stored : parseJson(parseJsonText(stored) as string);
}
