import type { Database, Table } from '@red/core';
import type { RejectRecord } from '../model/records/records.js';
import { bsksOf, encodeKeyIfValid } from './build-query.js';
import { type Reject, showReject } from './rejects.js';
import { withTable } from './with-table.js';

/** What a table has of one key. */
export interface PresentState {
  /** Its latest row, which is unset if that has ended, and the business time of its last change. */
  readonly row: Record<string, unknown> | undefined;
  readonly changedAt: string | undefined;
  /** Its newest reject that is still open. */
  readonly reject: Reject | undefined;
}

/**
 * The state of each key, in their order. With `'if rejected'`, only keys that have an open reject get one, which is
 * one quick query where the table has none. A key that does not fit its columns has no state.
 */
export async function presentStates(
  db: Database,
  table: Table,
  keys: readonly object[],
  which: 'all' | 'if rejected',
): Promise<(PresentState | undefined)[]> {
  const states = await withTable(db, table, {}, async (scope) => {
    const { stores, layout, shape } = scope;
    const hasRejects = (await stores.rejects.find({ open: true, limit: 1 })).length > 0;
    if (!hasRejects && which === 'if rejected') return [];
    const valid = keys.filter((key) => encodeKeyIfValid(scope, key) !== undefined);
    const found = await bsksOf(scope, valid);
    const bsks = new Map(valid.map((key, index) => [key, found[index]]));
    const known = found.filter((bsk) => bsk !== undefined);
    const open = hasRejects
      ? await stores.rejects.find({ open: true, about: { keys: known, mentions: [] } })
      : [];
    const rejects = new Map<number | undefined, RejectRecord>(open.map((reject) => [reject.bsk, reject]));
    const wanted = which === 'all' ? known : known.filter((bsk) => rejects.has(bsk));
    const versions = wanted.length > 0 ? await stores.history.select({ keys: wanted }) : [];
    const latest = new Map(
      versions
        .sort((left, right) => (left.from < right.from ? -1 : 1))
        .map((version) => [version.bsk, version]),
    );
    return keys.map((key) => {
      const bsk = bsks.get(key);
      if (bsk === undefined) return undefined;
      const [version, reject] = [latest.get(bsk), rejects.get(bsk)];
      const isOpen = version?.to === layout.time.openEnd;
      return {
        row: version && isOpen ? shape.row(version.row) : undefined,
        changedAt: version && layout.time.show(isOpen ? version.from : version.to),
        reject: reject && showReject(reject, layout.time),
      };
    });
  });
  return states ?? [];
}
