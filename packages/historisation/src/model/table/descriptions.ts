import type { StoredTable } from './stored-table.js';

// Descriptions are for people. They are no part of a definition's shape, and a new one makes no new version.

interface Described {
  readonly description?: string | undefined;
}

/** A table or a mart. */
interface WithColumns extends Described {
  readonly columns: readonly Described[];
  readonly computed?: readonly Described[];
}

const undescribed = <Item extends Described>({ description: _, ...item }: Item): Item => item as Item;

export function withoutDescriptions<Relation extends WithColumns>(relation: Relation): Relation {
  const { columns, computed } = relation;
  return {
    ...undescribed(relation),
    columns: columns.map(undescribed),
    ...(computed && { computed: computed.map(undescribed) }),
  };
}

/** It compares the columns by position. */
export function isDescribedAlike(left: WithColumns, right: WithColumns): boolean {
  const textsOf = (each: WithColumns): string =>
    JSON.stringify([each, ...each.columns, ...(each.computed ?? [])].map(({ description }) => description));
  return textsOf(left) === textsOf(right);
}

/** Fills in the stored descriptions that `next` lacks, so that a script without them does not remove them. */
export function keepDescriptions(stored: StoredTable, next: StoredTable): StoredTable {
  const kept = <Item extends Described>(item: Item, before: Described | undefined): Item =>
    item.description === undefined && before?.description !== undefined
      ? { ...item, description: before.description }
      : item;
  const byId = new Map(stored.columns.map((column) => [column.id, column]));
  const byName = new Map(stored.computed.map((column) => [column.name, column]));
  return {
    ...kept(next, stored),
    columns: next.columns.map((column) => kept(column, byId.get(column.id))),
    computed: next.computed.map((column) => kept(column, byName.get(column.name))),
  };
}
