import type { Counts } from '@red/historisation';
import { exactJson } from './exact-json.js';
import { printable } from './printable.js';

/** A count with thousands separators, such as `12,345`. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** Such as `1 row` or `2 rows`. */
export function countOf(count: number, thing: string): string {
  return `${formatCount(count)} ${thing}${count === 1 ? '' : 's'}`;
}

/** Such as `3 added, 1 rejected`. */
export function describeCounts(counts: Readonly<Record<string, number>> | Counts): string {
  return Object.entries(counts)
    .filter(([name, count]) => count > 0 && name !== 'read')
    .map(([name, count]) => `${formatCount(count)} ${name}`)
    .join(', ');
}

/** A value as a table shows it. NULL has a sign of its own, so that it differs from empty text. */
export function describeValue(value: unknown): string {
  if (value === undefined) return '';
  if (value === null) return '∅';
  return typeof value === 'object' ? exactJson(value) : printable(String(value));
}

export function describeRow(row: Readonly<Record<string, unknown>>, columns = Object.keys(row)): string {
  return columns.map((name) => `${printable(name)}: ${describeValue(row[name])}`).join(', ');
}

/** An ISO instant to the second, in UTC. */
export function describeInstant(instant: string): string {
  return instant.slice(0, 19).replace('T', ' ');
}

export function describeNames(names: readonly string[]): string {
  const maxShown = 20;
  return (
    names.slice(0, maxShown).join(', ') +
    (names.length > maxShown ? ` and ${names.length - maxShown} more` : '')
  );
}
