import type { ActivitySource } from '@red/audit';
import type { KeyOf, RowOf, Table } from '@red/core';
import { timestampToIso } from '@red/core/internal';
import { groupBy } from '../model/batches.js';
import { checkTable } from '../model/table/check-table.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { type Change, changesOfRuns } from './changes.js';
import { type ReadScope, withTable } from './with-table.js';

/** An edit in the activity feed. */
export interface EditActivity<Row = Record<string, unknown>, Key = Record<string, unknown>> {
  readonly kind: 'edit';
  readonly table: string;
  /** The edit's `knownAt`. */
  readonly at: string;
  readonly user: string | undefined;
  readonly reason: string | undefined;
  readonly run: number;
  /** The run that has undone it. */
  readonly reversedBy: number | undefined;
  /** Unset where `changes` is empty. */
  readonly key: Key | undefined;
  /** One for each interval of business time. Empty if the edit changed nothing, or history no longer has its rows. */
  readonly changes: readonly Change<Row, Key>[];
}

/** The first item of an edit's rank in the feed. The second is its run. */
const editRank = 0;

/**
 * Puts the edits of a table into the feed of `activity` in `@red/audit`.
 *
 * @example await activity(db, { user: 'ann', tables: ['public.claim', editsOf(employee)] });
 */
export function editsOf<T extends Table>(table: T): ActivitySource<EditActivity<RowOf<T>, KeyOf<T>>> {
  checkTable(table);
  return {
    async findActivity(db, { users, since, before, limit, signal }) {
      const [kind = editRank, run = 0] = before?.rank ?? [];
      const end = before && { stamp: before.at, run: kind === editRank ? run : Number.MAX_SAFE_INTEGER };
      const edits = await withTable(db, table, { signal }, ({ stores }) =>
        stores.control.lastEdits({ authors: users, since, before: end, limit }),
      );
      return (edits ?? []).map(({ stamp, run }) => ({ at: stamp, rank: [editRank, run] }));
    },

    async readActivity(db, positions, signal) {
      const runs = positions.map(({ rank }) => rank[1] as number);
      const edits = await withTable(db, table, { signal }, (scope) => readEdits(scope, runs));
      return runs.map((run) => edits?.get(run) as EditActivity<RowOf<T>, KeyOf<T>> | undefined);
    },
  };
}

async function readEdits(scope: ReadScope, runs: readonly number[]): Promise<Map<number, EditActivity>> {
  const { control } = scope.stores;
  const [records, touched] = await Promise.all([control.list({ runs }), control.touchedKeys({ runs })]);
  const changesByRun = groupBy(await changesOfRuns(scope, records, keysIn(touched)), ({ run }) => run);
  const table = scope.layout.table.name;
  return new Map(
    records.map(({ run, stamp, author: user, reason, reversedBy }) => {
      const changes = changesByRun.get(run) ?? [];
      const at = timestampToIso(stamp);
      return [run, { kind: 'edit', table, at, user, reason, run, reversedBy, key: changes[0]?.key, changes }];
    }),
  );
}
