import { RedError, type Table, type Transaction } from '@red/core';
import { type EarlierDefinition, findEarlierDefinition } from '../model/table/earlier-definition.js';
import { evolveTable } from '../model/table/evolve-table.js';
import type { StoredTable } from '../model/table/stored-table.js';
import { storageOf } from '../store/storage-of.js';
import { planChangeOf, type TableChange } from './install-table.js';

/** With `earlier`, the table stays as it is. */
export interface PlannedWrite extends TableChange {
  readonly earlier?: EarlierDefinition;
}

/**
 * Works out what the definition of an edit or a delta would change. One that the table has had before changes nothing,
 * so that old and new processes can write side by side during a deploy.
 */
export async function planWrite(
  tx: Transaction,
  given: Table,
  extraColumnsOf: (declared: StoredTable) => readonly string[] = () => [],
): Promise<PlannedWrite> {
  const { catalog } = storageOf(tx);
  const stored = await catalog.definition(given.name);
  const fit = stored && fitOf(stored, given);
  if (stored && fit !== 'same') {
    const before = await Promise.all(
      Array.from({ length: stored.version - 1 }, (_, age) =>
        catalog.definition(given.name, stored.version - 1 - age),
      ),
    );
    const versions = [stored, ...before.filter((each) => each !== undefined)];
    const earlier = findEarlierDefinition(versions, given, fit === 'outdated');
    if (earlier && extraColumnsOf(earlier.table).length === 0)
      return { previous: stored, next: stored, earlier };
  }
  return planChangeOf(tx, stored, given, {}, extraColumnsOf);
}

function fitOf(stored: StoredTable, given: Table): 'same' | 'different' | 'outdated' {
  try {
    return evolveTable(stored, given).version === stored.version ? 'same' : 'different';
  } catch (error) {
    if (!(error instanceof RedError)) throw error;
    return error.code === 'DEFINITION_OUTDATED' ? 'outdated' : 'different';
  }
}
