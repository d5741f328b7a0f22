import { usableTableName } from '@red/connectors/internal';
import { choiceOf, protectedAs } from './choices.js';
import type { KnownTable, LeftOut, Setup } from './mirror-record.js';
import type { SourceTable } from './source-table.js';

/** A table that the options choose has either a `name` in the warehouse, or a reason why it is left out. */
export interface NamedTable extends KnownTable {
  readonly name?: string | undefined;
}

/** What naming needs to know of the warehouse's tables. */
export interface TakenNames {
  /** Whether something else has this name. `isAsked` if the option rename gives it. */
  isForeign(name: string, isAsked: boolean): boolean;
  /** Whether the table has personal columns, or people have been erased from it. */
  isPersonal(name: string): boolean;
}

const toMirrorIt = 'To mirror it all the same, give it a name with the option rename';

/**
 * Gives each chosen table its name in the warehouse. A renamed table keeps its history's name, unless another table has
 * taken its place, as when a migration swaps two.
 */
export function nameTables(given: readonly KnownTable[], setup: Setup, taken: TakenNames): NamedTable[] {
  const { choices, owned } = setup;
  const earlier = new Map(setup.tables.map(({ source }) => [source.oid, source]));
  const tables = markCopies(given, setup, taken);
  const names = new Map<KnownTable, string>();
  const reasons = new Map<KnownTable, LeftOut>();
  const candidates = tables.flatMap((table) => {
    const { source, target, copyOf } = table;
    const { isChosen, name: asked } = choiceOf(table, tables, choices);
    if (!isChosen) return [];
    const [before, own] = [earlier.get(source.oid), usableTableName(source.name)];
    const obstacle = obstacleOf(table, before);
    const reason = `The warehouse has another table "${asked ?? own}". Use the option rename to give this one another name`;
    reasons.set(
      table,
      obstacle ?? (copyOf && !asked ? whyCopyIsLeftOut(copyOf) : { reason, needsAttention: true }),
    );
    if (obstacle) return [];
    const byPreference = [
      before?.name === source.name ? target?.name : undefined,
      owned.includes(own) || !(target || copyOf) ? own : undefined,
      target?.name,
      target || copyOf || taken.isForeign(own, false)
        ? undefined
        : usableTableName(`${source.schema}_${source.name}`),
    ];
    return [{ table, isAsked: asked !== undefined, byPreference: asked ? [asked] : byPreference }];
  });

  const used = new Set<string>();
  for (let preference = 0; preference < 4; preference++) {
    for (const { table, isAsked, byPreference } of candidates) {
      const name = byPreference[preference];
      if (name === undefined || names.has(table) || used.has(name) || taken.isForeign(name, isAsked))
        continue;
      names.set(table, name);
      used.add(name);
      reasons.delete(table);
    }
  }
  return tables.map((table): NamedTable => {
    const [name, { target }] = [names.get(table), table];
    if (!target || target.name === name) return { ...table, name, leftOut: reasons.get(table) };
    const ended = {
      ...table,
      name,
      target: undefined,
      formerTarget: target.name,
      leftOut: reasons.get(table),
    };
    if (name !== undefined || !used.has(target.name) || !ended.leftOut) return ended;
    const copyOf = { kind: 'replaced', names: table.copyOf?.names ?? [] } as const;
    return { ...ended, copyOf, leftOut: whyCopyIsLeftOut(copyOf) };
  });
}

function obstacleOf(
  { source, target, formerTarget }: KnownTable,
  before: SourceTable | undefined,
): LeftOut | undefined {
  if (source.unfit) return { reason: source.unfit, needsAttention: (target ?? formerTarget) !== undefined };
  // The changes of a table that is followed already need no privilege.
  const isFollowed = target && target.rows !== 'none' && before?.publishedAs === source.publishedAs;
  return source.forbidden && !isFollowed ? { reason: source.forbidden, needsAttention: true } : undefined;
}

function whyCopyIsLeftOut({ kind, names: [original] }: NonNullable<KnownTable['copyOf']>): LeftOut {
  const reasons = {
    partition: `It was a partition of "${original}", which has the history of its rows. ${toMirrorIt}`,
    replaced: `Another table has taken its place. ${toMirrorIt}`,
    similar: `It looks like a copy of "${original}", and RED could not keep that table's excluded columns or erased people out of it. ${toMirrorIt}; otherwise exclude it`,
  };
  return { reason: reasons[kind], needsAttention: kind === 'similar' };
}

/** A migration or a backup makes a new table with the key and most columns of another. That matters if the other is protected. */
function markCopies(
  tables: readonly KnownTable[],
  { tables: earlier }: Setup,
  taken: TakenNames,
): KnownTable[] {
  const known = new Set(earlier.map(({ source }) => source.oid));
  const isProtected = ({ source, target }: KnownTable): boolean =>
    target !== undefined &&
    target.rows !== 'none' &&
    (taken.isPersonal(target.name) ||
      source.columns.some(({ number, isGenerated }) => !isGenerated && target.columns[number] === undefined));
  return tables.map((table) => {
    if (known.has(table.source.oid) || table.copyOf || table.formerTarget || table.source.parents.length > 0)
      return table;
    const has = (name: string): boolean => table.source.columns.some((column) => column.name === name);
    const original = earlier.find((other) => {
      const { key, columns } = other.source;
      const shared = columns.filter(({ name }) => has(name));
      const hasKey = key.every((number) => shared.some((column) => column.number === number));
      return (
        hasKey && shared.length > key.length && shared.length >= 0.75 * columns.length && isProtected(other)
      );
    });
    return original
      ? { ...table, copyOf: { kind: 'similar', names: protectedAs(original, earlier) } }
      : table;
  });
}
