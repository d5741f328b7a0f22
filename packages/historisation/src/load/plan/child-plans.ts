import type { Reference, Table } from '@red/core';
import { invalidOptions, type ValueFormat } from '@red/core/internal';
import type { ChildList } from '../../model/records/records.js';
import type { ChildLoad } from './load-options.js';

/** A child table of a load, checked against its parent. */
export interface PlannedChild {
  readonly table: Table;
  readonly list: ChildList;
  readonly reference: Reference;
  /** For a replay: the child's run beside the replayed one, and the lines of its rejects that come again. */
  readonly replays?:
    | ({
        readonly run: number;
        readonly lines: ReadonlySet<number>;
        readonly ignoredNames: readonly string[];
      } & Pick<ValueFormat, 'dateOrders'>)
    | undefined;
}

interface ParentOptions {
  readonly partial?: boolean | undefined;
  readonly sequenceColumn?: string | undefined;
}

export function planChildren(
  parent: Table,
  children: readonly ChildLoad[],
  options: ParentOptions,
): PlannedChild[] {
  if (children.length === 0) return [];
  if (parent.validity) throw invalidOptions('Rows that bring their own validity cannot have children');
  if (options.partial && options.sequenceColumn)
    throw invalidOptions('A change log, or a partial delta with a sequence, cannot have children');
  const names = [parent, ...children.map(({ table }) => table)].map(({ name }) => name);
  if (new Set(names).size < names.length)
    throw invalidOptions('The table of a load and the tables of its children must all be different');

  return children.map(({ table, from, position, optional, reference: named }) => {
    const subject = `The child table "${table.name}"`;
    const references = table.references.filter(
      ({ name, table: target }) => target === parent.name && name === (named ?? name),
    );
    const [reference] = references;
    if (!reference) {
      throw invalidOptions(
        `${subject} needs a reference${named ? ` named "${named}"` : ''} to "${parent.name}", whose columns get the parent's key`,
      );
    }
    if (references.length > 1)
      throw invalidOptions(
        `${subject} has several references to "${parent.name}". Name one in the child's "reference"`,
      );
    if (table.validity || table.businessTime !== parent.businessTime || table.events !== parent.events)
      throw invalidOptions(`${subject} must have the businessTime and the kind of data of "${parent.name}"`);
    if (
      position !== undefined &&
      (reference.columns.includes(position) || !table.columns.some(({ name }) => name === position))
    )
      throw invalidOptions(
        `${subject} has no column ${JSON.stringify(position)} that could take the position`,
      );
    return {
      table,
      reference,
      list: { table: table.name, from, position, optional, reference: reference.name },
    };
  });
}

/** Gives the result of each load that has children those of its children. Both lists are in the order of the loads. */
export function withChildResults<Result extends object>(
  plans: readonly { readonly table: Table; readonly parent?: { readonly index: number } }[],
  results: readonly Result[],
): Result[] {
  return results.map((result, index) => {
    const children = plans.flatMap(({ table, parent }, at) =>
      parent?.index === index ? [[table.name, results[at]]] : [],
    );
    // A table's first load has its items. Another may follow it, without records.
    const first = children.filter(([name], at) => children.findIndex(([other]) => other === name) === at);
    return first.length > 0 ? { ...result, children: Object.fromEntries(first) } : result;
  });
}
