import type { Table, Transaction } from '@red/core';
import { type KeyWriter, keyDomainLock, openKeyWriter } from '@red/surrogate-keys';
import { keyDomainOf } from '../definition/stored-table.js';

/** A table's loads number its own keys, and those of parents that have not arrived yet. */
export function keyedTables({ name, references }: Table): string[] {
  return [...new Set([name, ...references.map(({ table }) => table)])];
}

export interface KeyWriters {
  resolve(table: string, keys: readonly string[]): Promise<number[]>;
  finish(): Promise<void>;
}

/** Call it after all table locks are held. The one order of locking keeps loads from deadlocking. */
export async function openKeyWriters(tx: Transaction, tables: readonly Table[]): Promise<KeyWriters> {
  const lockOf = (table: string): string => keyDomainLock(keyDomainOf(table));
  const names = [...new Set(tables.flatMap(keyedTables))].sort((left, right) =>
    lockOf(left) < lockOf(right) ? -1 : 1,
  );
  const writers = new Map<string, KeyWriter>();
  for (const name of names) writers.set(name, await openKeyWriter(tx, keyDomainOf(name)));
  return {
    resolve: (table, keys) => (writers.get(table) as KeyWriter).resolve(keys),
    async finish() {
      for (const writer of writers.values()) await writer.finish();
    },
  };
}
