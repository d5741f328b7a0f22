import type { Table, Transaction } from '@red/core';
import { type KeyWriter, keyDomainLock, openKeyWriter } from '@red/surrogate-keys';
import { keyDomainOf } from '../model/table/stored-table.js';

/** The tables whose keys a load may give a `bsk`: its own, and its parents, whose rows may not have arrived yet. */
export function keyedTables({ name, references }: Table): string[] {
  return [...new Set([name, ...references.map(({ table }) => table)])];
}

export interface KeyWriters {
  resolve(table: string, keys: readonly string[]): Promise<number[]>;
  finish(): Promise<void>;
}

/** Call it after all table locks are held. Everybody locks in this same order, so loads do not deadlock. */
export async function openKeyWriters(tx: Transaction, tables: readonly Table[]): Promise<KeyWriters> {
  const lockOf = (table: string): string => keyDomainLock(keyDomainOf(table));
  const keyed = [...new Set(tables.flatMap(keyedTables))];
  const names = keyed.sort((left, right) => (lockOf(left) < lockOf(right) ? -1 : 1));
  // Each asks for its lock when it is called, so the order holds.
  const opened = await Promise.all(names.map((name) => openKeyWriter(tx, keyDomainOf(name))));
  return {
    resolve: (table, keys) => (opened[names.indexOf(table)] as KeyWriter).resolve(keys),
    async finish() {
      for (const writer of opened) await writer.finish();
    },
  };
}
