import { usableTableName } from '@red/connectors/internal';
import { choiceOf } from './choices.js';
import type { KnownTable, Setup } from './mirror-record.js';

/** A table that the options choose has either a `name` in the warehouse, or a reason why it is left out. */
export interface NamedTable extends KnownTable {
  readonly name?: string | undefined;
}

/**
 * Gives each chosen table its name in the warehouse. A renamed table keeps its history's name, unless another table has
 * taken its place, as when a migration swaps two. `isForeign` says whether a name belongs to something else there.
 */
export function nameTables(
  tables: readonly KnownTable[],
  { choices, owned, tables: earlier }: Setup,
  isForeign: (name: string) => boolean,
): NamedTable[] {
  const earlierSources = new Map(earlier.map(({ source }) => [source.oid, source]));
  const names = new Map<KnownTable, string>();
  const reasons = new Map<KnownTable, string | undefined>();
  const candidates = tables.flatMap((table) => {
    const { source, target } = table;
    const { isChosen, name: asked } = choiceOf(table, tables, choices);
    if (!isChosen) return [];
    const before = earlierSources.get(source.oid);
    // The changes of a table that is followed already need no privilege.
    const isFollowed = target && target.rows !== 'none' && before?.publishedAs === source.publishedAs;
    const obstacle = source.unfit ?? (isFollowed ? undefined : source.forbidden);
    reasons.set(table, obstacle);
    if (obstacle) return [];
    const own = usableTableName(source.name);
    const isRenamed = before?.name !== source.name;
    const byPreference = asked
      ? [asked]
      : [
          isRenamed ? undefined : target?.name,
          !target || owned.includes(own) ? own : undefined,
          target?.name,
          own,
          isForeign(own) ? undefined : usableTableName(`${source.schema}_${source.name}`),
        ];
    reasons.set(
      table,
      `The warehouse has another table "${asked ?? own}". Use the option rename to give this one another name`,
    );
    return [{ table, byPreference }];
  });

  const taken = new Set<string>();
  for (let preference = 0; preference < 5; preference++) {
    for (const { table, byPreference } of candidates) {
      const name = byPreference[preference];
      if (name === undefined || names.has(table) || taken.has(name) || isForeign(name)) continue;
      names.set(table, name);
      taken.add(name);
      reasons.delete(table);
    }
  }
  return tables.map((table) => {
    const name = names.get(table);
    const target = table.target?.name === name ? table.target : undefined;
    return { ...table, name, target, leftOut: reasons.get(table) };
  });
}
