import { stringify } from 'lossless-json';
import { printableLines } from './printable.js';

const isPlain = (value: unknown): boolean =>
  value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);

/** JSON has no NaN or Infinity, and would turn them into null. */
const spellOut = (_name: string, value: unknown): unknown =>
  typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;

/** JSON with every digit. What `JSON.stringify` leaves of the control characters is escaped too. */
export function exactJson(value: object, indent?: number): string {
  const text = Object.values(value).every(isPlain)
    ? JSON.stringify(value, undefined, indent)
    : (stringify(value, spellOut, indent) as string);
  return /[\u007f-\uffff]/.test(text) ? printableLines(text) : text;
}
