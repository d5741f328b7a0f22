import type { Database, Table } from '@red/core';
import type { ValueFormat } from '@red/core/internal';
import { findRuns } from '@red/registry';
import { gap, inheritedFields, parentRejected } from '../delivery/child-records.js';
import { unknownList } from '../delivery/flattened.js';
import { storedRejects } from '../history/stored-rejects.js';
import type { PlannedChild } from '../load/plan/child-plans.js';
import type { ChildLoad } from '../load/plan/load-options.js';
import { groupBy } from '../model/batches.js';
import { replaceAtPath } from '../model/records/field-path.js';
import type { ChildList } from '../model/records/records.js';
import { BusinessTime } from '../model/timeline/business-time.js';
import { type Reject, showReject } from '../read/rejects.js';
import { withTable } from '../read/with-table.js';
import { storedTables } from '../schema/apply-table.js';

interface ChildRejects extends Pick<ValueFormat, 'dateOrders'> {
  readonly load: ChildLoad;
  /** The child's run beside the one that is replayed. Unset if it has been reversed. */
  readonly run: number | undefined;
  /** The items that were rejected with their parents, by the line of the parent. */
  readonly items: ReadonlyMap<number | undefined, readonly Reject[]>;
}

/** A rejected record's items are kept among the rejects of their own tables. For a replay, this puts them back into it. */
export class ReplayedChildren {
  private constructor(private readonly children: readonly ChildRejects[]) {}

  /** `given` are definitions to use in place of the stored ones. The list of a table that has been dropped stays empty. */
  static async find(
    db: Database,
    run: number,
    lists: readonly ChildList[],
    given: readonly Table[],
  ): Promise<ReplayedChildren> {
    if (lists.length === 0) return new ReplayedChildren([]);
    const tables = [...given, ...(await storedTables(db))];
    const parts = await findRuns(db, { parameters: { partOf: run }, status: 'done' });
    const children: ChildRejects[] = [];
    for (const list of lists) {
      const table = tables.find(({ name }) => name === list.table);
      if (!table) continue;
      const own = parts.find((part) => part.table === table.name && !part.parameters.followUp)?.id;
      const stored =
        own === undefined
          ? undefined
          : await withTable(db, table, {}, async (scope) => ({
              rejects: await storedRejects(scope, own),
              records: await scope.stores.control.list({ runs: [own] }),
            }));
      const time = new BusinessTime(table);
      const items = (stored?.rejects ?? [])
        .filter(({ code }) => code === parentRejected.code)
        .map((each) => showReject(each, time));
      children.push({
        load: { ...list, table },
        run: own,
        dateOrders: stored?.records[0]?.reading?.spelling?.dateOrders,
        items: groupBy(items, ({ origin }) => origin?.line),
      });
    }
    return new ReplayedChildren(children);
  }

  get loads(): ChildLoad[] {
    return this.children.map(({ load }) => load);
  }

  /** A copy of a reject's fields, with the items in their lists. */
  fieldsOf({ line, fields }: Reject): Record<string, unknown> {
    for (const { load, items } of this.children) {
      const list: unknown[] = [];
      for (const { origin, fields: item } of items.get(line) ?? [])
        list[origin?.index as number] = ownFields(load, item);
      if (list.length > 0) replaceAtPath(fields, load.from, () => Array.from(list, (item) => item ?? gap));
    }
    return { ...fields };
  }

  /** A flagged record was loaded with its items, so the emptied lists of its reject must not end them. */
  withoutEmptiedLists({ code }: Reject, fixed: object): object {
    for (const { load, run } of this.children) {
      if (code !== 'FLAGGED' && run !== undefined) continue;
      replaceAtPath(fixed, load.from, (list) =>
        Array.isArray(list) && list.length === 0 ? unknownList : list,
      );
    }
    return fixed;
  }

  /** Lets each child's load rank with its first run, and close the rejects of the parents on these lines. */
  planned(children: readonly PlannedChild[], handled: ReadonlySet<number>): PlannedChild[] {
    return children.map((child, index) => {
      const { run, items, dateOrders } = this.children[index] as ChildRejects;
      const again = [...handled].flatMap((line) => items.get(line) ?? []);
      const lines = new Set(again.map(({ line }) => line));
      // The first run may have ignored them.
      const ignoredNames = [...new Set(again.flatMap(({ fields }) => Object.keys(fields)))];
      return run === undefined ? child : { ...child, replays: { run, lines, ignoredNames, dateOrders } };
    });
  }
}

/** An item without what it got from its parent, which a fix may change. */
function ownFields({ table, position, reference }: ChildLoad, fields: Reject['fields']): object {
  const added = [
    ...Object.values(inheritedFields),
    position,
    ...(table.references.find(({ name }) => name === reference)?.columns ?? []),
  ];
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !added.includes(name)));
}
