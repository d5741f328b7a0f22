import type { Counts } from '@red/historisation';
import { exactJson } from './exact-json.js';
import { printable } from './printable.js';

export function figure(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function several(count: number, thing: string): string {
  return `${figure(count)} ${thing}${count === 1 ? '' : 's'}`;
}

/** Such as `3 added, 1 rejected`. */
export function describeCounts(counts: Readonly<Record<string, number>> | Counts): string {
  return Object.entries(counts)
    .filter(([name, count]) => count > 0 && name !== 'read')
    .map(([name, count]) => `${figure(count)} ${name}`)
    .join(', ');
}

/** A value for people. NULL has a sign of its own, so that it differs from empty text. */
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
  const most = 20;
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}
