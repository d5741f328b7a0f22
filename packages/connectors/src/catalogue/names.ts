import { defineTable } from '@red/core';

function isDefinable(table: string, column: string): boolean {
  try {
    defineTable({ name: table, key: [column], columns: { [column]: 'text' } });
    return true;
  } catch {
    return false;
  }
}

/** The source's own name, unless RED or Postgres cannot take it, or `isTaken` says that another column has it. */
export function usableColumnName(name: string, number: number, isTaken: boolean = false): string {
  return !isTaken && isDefinable('t', name) ? name : `${words(name) || 'column'}_${number}`;
}

export function usableTableName(name: string): string {
  if (isDefinable(name, 'id')) return name;
  const plain = words(name) || 'source';
  return isDefinable(plain, 'id') ? plain : `${plain}_table`;
}

/** Lower-case letters and digits, with `_` between the words. */
export function words(text: string): string {
  const withoutAccents = text.normalize('NFD').replace(/\p{M}/gu, '');
  return (withoutAccents.toLowerCase().match(/[a-z\d]+/g) ?? []).join('_').slice(0, 50);
}
