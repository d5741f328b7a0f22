import { stringify } from 'lossless-json';
import { printableLines } from './printable.js';

const isPlain = (value: unknown): boolean =>
  value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);

/** JSON has no NaN or Infinity, so they are written as text. They would otherwise become null. */
const nonFiniteAsText = (_name: string, value: unknown): unknown =>
  typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;

/** JSON that keeps every digit of a number. Control characters that `JSON.stringify` leaves are escaped too. */
export function exactJson(value: object, indent?: number): string {
  const text = Object.values(value).every(isPlain)
    ? JSON.stringify(value, undefined, indent)
    : (stringify(value, nonFiniteAsText, indent) as string);
  return /[\u007f-\uffff]/.test(text) ? printableLines(text) : text;
}
