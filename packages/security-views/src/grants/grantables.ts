import { RedError, type Transaction } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { martSource, securedTable, storageOf, storedMarts } from '@red/historisation/internal';
import type { Grantable } from './entitle.js';
import { splitTarget } from './grant-request.js';

/** Every table and mart of the warehouse, by names such as `psv.customer`. */
export async function grantables(tx: Transaction): Promise<Map<string, Grantable>> {
  const tables = await storageOf(tx).catalog.definitions();
  const all: Grantable[] = tables.map((each) => ({ ...securedTable(each, tables), timeZone: each.timeZone }));
  if (tx.kind === 'postgres') {
    for (const mart of await storedMarts(tx)) all.push({ ...martSource(tx.db, mart), timeZone: 'UTC' });
  }
  return new Map(all.map((shape) => [shape.relation, shape]));
}

/** The tables and marts with these names. It fails if one does not exist. */
export async function requireGrantables(tx: Transaction, relations: readonly string[]): Promise<Grantable[]> {
  const all = await grantables(tx);
  return relations.map((relation) => {
    const shape = all.get(relation);
    if (shape) return shape;
    const { kind, name } = splitTarget(relation);
    const advice =
      kind === 'mart'
        ? advise`Call ${remedy.phrased('applyMarts', remedy.call('applyMarts'))} first`
        : remedy.phrased('Pass its definition', remedy.setting('tables'));
    throw new RedError(
      kind === 'mart' ? 'MART_NOT_FOUND' : 'TABLE_NOT_FOUND',
      advise`The warehouse has no ${kind} ${JSON.stringify(name)}. Nothing was changed. ${advice}.`,
    );
  });
}
