import { usableTableName } from '@red/connectors/internal';
import { choiceOf } from './choices.js';
import { areAlike, markCopies, originIn } from './lineage.js';
import type { KnownTable, LeftOut, Origin, Setup } from './mirror-record.js';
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
  const { choices, tables: known } = setup;
  const earlier = new Map(known.map(({ source }) => [source.oid, source]));
  const isProtected = (table: KnownTable): boolean =>
    table.target
      ? taken.isPersonal(table.target.name) || originIn(table, 'similar').withheld.length > 0
      : !choiceOf(table, known, choices).isChosen;
  const tables = markCopies(given, known, isProtected).map((table) => withoutTargetIfReplaced(table, given));
  const names = new Map<KnownTable, string>();
  const reasons = new Map<KnownTable, LeftOut>();
  const candidates = tables.flatMap((table) => {
    const { source, target, origin, succeeds } = table;
    const { isChosen, name: asked } = choiceOf(table, tables, choices);
    if (!isChosen) return [];
    const own = usableTableName(source.name);
    const obstacle =
      obstacleOf(table, earlier.get(source.oid)) ?? (asked || target ? undefined : whyCopyIsLeftOut(origin));
    const reason = `The warehouse has another table "${asked ?? own}". Use the option rename to give this one another name`;
    reasons.set(table, obstacle ?? { reason, needsAttention: true });
    if (obstacle) return [];
    const withSchema = taken.isForeign(own, false)
      ? undefined
      : usableTableName(`${source.schema}_${source.name}`);
    const byPreference = asked ? [asked] : [succeeds, target?.name, origin?.target, own, withSchema];
    return [{ table, isAsked: asked !== undefined, byPreference }];
  });

  const used = new Set<string>();
  for (let preference = 0; preference < 5; preference++) {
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
    const name = names.get(table);
    const named = {
      ...table,
      name,
      leftOut: reasons.get(table),
      succeeds: name === undefined ? table.succeeds : undefined,
    };
    if (!table.target || table.target.name === name) return named;
    return { ...named, target: undefined, origin: table.succeeds ? table.origin : originIn(table, 'itself') };
  });
}

/** A table that has been renamed to make way for its own copy is only a leftover. */
function withoutTargetIfReplaced(table: KnownTable, all: readonly KnownTable[]): KnownTable {
  const successor =
    table.target && all.find((other) => other !== table && other.succeeds === table.target?.name);
  if (!successor || table.succeeds || !areAlike(table.source, successor.source)) return table;
  return { ...table, target: undefined, origin: originIn(table, 'replaced') };
}

function obstacleOf(
  { source, target, origin }: KnownTable,
  before: SourceTable | undefined,
): LeftOut | undefined {
  if (source.unfit)
    return { reason: source.unfit, needsAttention: target !== undefined || origin?.kind === 'itself' };
  // The changes of a table that is followed already need no privilege.
  const isFollowed = target && target.rows !== 'none' && before?.publishedAs === source.publishedAs;
  return source.forbidden && !isFollowed ? { reason: source.forbidden, needsAttention: true } : undefined;
}

function whyCopyIsLeftOut(origin: Origin | undefined): LeftOut | undefined {
  if (!origin || origin.kind === 'itself') return undefined;
  const reasons = {
    partition: `It was a partition of "${origin.table}". ${toMirrorIt}`,
    replaced: `Another table has taken its place. ${toMirrorIt}`,
    similar:
      `It looks like a copy of "${origin.table}", and could bring back what is excluded or erased there. ` +
      `If a migration is to swap the two, just wait. Otherwise exclude it. ${toMirrorIt}`,
  };
  return { reason: reasons[origin.kind], needsAttention: origin.kind === 'similar' };
}
